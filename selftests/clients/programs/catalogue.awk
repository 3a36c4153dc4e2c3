# SPDX-License-Identifier: GPL-2.0
# Writes a library's catalogue in HTML, whose length is in proportion to `scale`.

function words(count,    text)
{
	while (count-- > 0)
		text = text " " vocabulary[1 + int(rand() * known)]
	return text
}

function shelf(number,    row)
{
	printf "<h2 id=\"s%d\">Shelf %d:%s</h2>\n", number, number, words(3)
	print "<p>" words(40) " <em>" words(3) "</em>" words(30) "</p>"
	print "<table border=1><tr><th>Title<th>Notes<th>Copies"
	for (row = 0; row < 8; row++) {
		printf "<tr><td><a href=\"#s%d\">%s</a>", rand() * number, words(4)
		print "<td><ul><li>" words(9) "<li><b>" words(2) "</b>" words(5) "</ul>"
		print "<td><table><tr><td>" words(1) "<td align=right>" row
		print "<tr><td colspan=2>" words(3) "</table>"
	}
	print "</table><form><input name=q value=\"" words(2) "\"><input type=submit></form>"
}

BEGIN {
	srand(7)
	known = split("atlas of the northern rivers &amp; caf&eacute; letters from a winter " \
		      "garden history &mdash; bound in cloth second edition with maps", vocabulary)
	print "<!DOCTYPE html><meta charset=utf-8><title>Catalogue</title>"
	for (number = 0; number < 1600 * scale; number++)
		shelf(number)
}
