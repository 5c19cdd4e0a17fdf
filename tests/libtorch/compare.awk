# usage: awk -f compare.awk EXPECTED ACTUAL
# Words must be equal, and numbers with a point nearly so: the libraries round differently, and
# training lets that grow.
function abs(x) { return x < 0 ? -x : x }
function is_number(word) { return word ~ /^-?[0-9]+(\.[0-9]*)?(e[-+][0-9]+)?$/ }
function agree(a, b) {
  if (!is_number(a) || !is_number(b) || (a b) !~ /\./) return (a "") == (b "")
  return abs(a - b) <= 0.0002 + 0.002 * abs(a)
}

FILENAME == ARGV[1] { expected[++lines] = $0; next }
{
  same = split(expected[++seen], words) == NF
  for (i = 1; same && i <= NF; ++i) same = agree(words[i], $i)
  if (!same) { print "expected: " expected[seen] "\n but got: " $0; failed = 1 }
}
END {
  if (seen != lines) print "expected " lines + 0 " lines but got " seen + 0
  exit failed || seen != lines || lines == 0
}
