# press_tab.zsh FOLDER LINE: prints what the line becomes when Tab is pressed, with FOLDER's completions.
zmodload zsh/zpty
zpty shell TERM=dumb zsh -f -i
zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -u -D"
zpty -w shell 'show() { print -r -- "RESULT:$BUFFER:END"; exit }; zle -N show; bindkey "^T" show'
zpty -w shell 'zle-line-init() { print REA""DY }; zle -N zle-line-init'
zpty -r shell ignored '*READY*'
zpty -w -n shell "$2"$'\t\C-t'
zpty -r shell output '*RESULT:*:END*'
print -r -- "${${output##*RESULT:}%:END*}"
