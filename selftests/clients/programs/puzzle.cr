# SPDX-License-Identifier: GPL-2.0
# Solves shuffled fifteen puzzles by A* search.

PUZZLES = (200 * ENV["SCALE"].to_f).ceil.to_i
SIDE    =  4
SHUFFLE = 34

class Board
  getter tiles : Array(Int32)
  def_equals_and_hash tiles

  def initialize(@tiles)
  end

  def neighbours
    gap = tiles.index!(0)
    row, column = gap.divmod(SIDE)
    [{row - 1, column}, {row + 1, column}, {row, column - 1}, {row, column + 1}]
      .select { |place| place.all? { |index| 0 <= index < SIDE } }
      .map { |(y, x)| Board.new(tiles.dup.swap(gap, y * SIDE + x)) }
  end

  def distance
    tiles.map_with_index do |tile, place|
      tile == 0 ? 0 : (tile // SIDE - place // SIDE).abs + (tile % SIDE - place % SIDE).abs
    end.sum
  end
end

class Step
  getter board : Board, moves : Int32, previous : Step?

  def initialize(@board, @moves, @previous)
  end

  def path
    (previous.try(&.path) || [] of Board) << board
  end
end

def shuffled(random)
  trail = [Board.new((0...SIDE * SIDE).to_a)]
  SHUFFLE.times { trail << (trail.last.neighbours - trail.last(2)).sample(random) }
  trail.last
end

def solve(start)
  fewest = {start => 0}
  by_estimate = Hash(Int32, Array(Step)).new { |hash, estimate| hash[estimate] = [] of Step }
  by_estimate[start.distance] << Step.new(start, 0, nil)
  loop do
    estimate = by_estimate.keys.min
    step = by_estimate[estimate].pop
    by_estimate.delete(estimate) if by_estimate[estimate].empty?
    return {step.path, fewest.size} if step.board.distance == 0
    moves = step.moves + 1
    step.board.neighbours.each do |board|
      next if fewest.fetch(board, Int32::MAX) <= moves
      fewest[board] = moves
      by_estimate[moves + board.distance] << Step.new(board, moves, step)
    end
  end
end

random = Random.new(4)
PUZZLES.times do
  path, seen = solve(shuffled(random))
  puts "#{path.size - 1} moves, #{seen} boards seen"
end
