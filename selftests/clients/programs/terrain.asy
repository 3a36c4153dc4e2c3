// SPDX-License-Identifier: GPL-2.0
// A map: the contours of some hills, and a tree on the top of each.
import contour;

size(20cm);
srand(8);

// The command line sets it.
real detail;
usersetting();

pair[] hills = sequence(new pair(int) { return (unitrand(), unitrand()); }, 12);

real height(real x, real y)
{
  real sum = 0;

  for (pair hill : hills)
    sum += exp(-40 * abs2((x, y) - hill));
  return sum;
}

void tree(pair root, pair branch, int depth)
{
  draw(root .. controls root + branch / 2 .. root + branch, darkgreen + 0.1 * depth);
  if (depth > 0)
    for (real turn : new real[] {-25, 30})
      tree(root + branch, rotate(turn) * branch * 0.7, depth - 1);
}

draw(contour(height, (0, 0), (1, 1), uniform(0.1, 2.5, 24), ceil(200 * sqrt(detail))), brown);
for (pair hill : hills)
  tree(hill, (0, 0.02), 8);
