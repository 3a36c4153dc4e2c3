# SPDX-License-Identifier: GPL-2.0
#
# Reads the output of run_kselftest.sh, whose exit status is in `status`. Prints
# "pass NAME" or "fail NAME" for each case. Whatever kept cases from running or
# from being counted is one more failure.

function is_pass(line)
{
	return line ~ /^(# )?ok / && toupper(line) !~ /# *(SKIP|XFAIL|TODO)/
}

/^1\.\.[0-9]+$/ {
	programs_planned += substr($0, 4) + 0
}

/^# selftests: / {
	program = $NF
	cases = failures = planned = 0
}

/^# 1\.\.[0-9]+/ {
	planned = substr($2, 4) + 0
}

/^# (not )?ok [0-9]+/ {
	name = $0
	sub(/^# (not )?ok [0-9]+ */, "", name)
	cases++
	failures += !is_pass($0)
	print (is_pass($0) ? "pass " : "fail ") program ": " name
}

/^(not )?ok [0-9]+ selftests: / {
	programs++
	ending = index($0, "#") ? " " substr($0, index($0, "#")) : ""
	if (!cases || cases != planned)
		print "fail " program ": ran " cases " of " planned " cases" ending
	else if (!is_pass($0) && !failures)
		print "fail " program ": ended badly" ending
}

END {
	if (status != 0)
		print "fail the run ended with status " status
	else if (!programs || programs != programs_planned)
		print "fail ran " programs + 0 " of " programs_planned + 0 " programs"
}
