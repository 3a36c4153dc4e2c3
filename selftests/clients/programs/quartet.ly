% SPDX-License-Identifier: GPL-2.0
% A string quartet of random bars, with beams, slurs, tuplets and dynamics.
\version "2.24.0"
\header { title = "Quartet" tagline = ##f }

#(define bars (inexact->exact (ceiling (* 32 (string->number (getenv "SCALE"))))))
#(define state (seed->random-state 9))
#(define (pick items) (list-ref items (random (length items) state)))

#(define figures
   (list #{ c8( e g e) f4-. d-. #}
         #{ g16\p( a b c' d'8) b-> \tuplet 3/2 { a8 g f } e4 #}
         #{ <c e>2\< <d f>4 <e g>\f #}
         #{ r8 g~ g a \grace b16 c'4.\trill r8 #}))

part = #(define-music-function (keys) (list?)
          (make-sequential-music
           (map (lambda (bar) (ly:music-transpose (ly:music-deep-copy (pick figures)) (pick keys)))
                (iota bars))))

#(define (keys octave) (map (lambda (step) (ly:make-pitch octave step)) '(0 1 3 4)))

\new StaffGroup <<
  \new Staff \with { instrumentName = "Violin I" } \part #(keys 1)
  \new Staff \with { instrumentName = "Violin II" } \part #(keys 1)
  \new Staff \with { instrumentName = "Viola" } { \clef alto \part #(keys 0) }
  \new Staff \with { instrumentName = "Cello" } { \clef bass \part #(keys -1) }
>>
