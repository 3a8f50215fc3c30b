" The test input: reformats and searches prose, highlights Python, and finds the commonest pairs of words.
syntax on
read runtime/doc/usr_41.txt
$read runtime/doc/pattern.txt
%s/|\([^| ]\+\)|/[\u\1]/g
vglobal/\a/delete
set textwidth=60
1,900normal! gqq
function Pairs(lines)
  let seen = {}
  for text in a:lines
    let words = filter(split(tolower(text)), 'len(v:val) > 2')
    for i in range(max([len(words) - 1, 0]))
      let pair = printf('%s %s', words[i], words[i + 1])
      let seen[pair] = has_key(seen, pair) ? seen[pair] + 1 : 1
    endfor
  endfor
  return sort(keys(filter(seen, 'v:val > 1')))
endfunction
let pairs = Pairs(getline(1, '$'))
0read runtime/autoload/python3complete.vim
set filetype=python
call append('$', pairs + map(range(1, 600), 'synIDattr(synID(v:val, 9, 1), "name")'))
%print
quitall!
