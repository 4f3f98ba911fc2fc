# Writes the table that packaging/ktally.bash reads, from the records of describe-commands.
BEGIN { FS = "\t"; print "_ktally_options() {\n    case $1 in" }

function finish_command() {
    if (NR > 1)
        printf "    '%s') options=(%s) ;;\n", command, options
    options = ""
}

function add(name, argument, choices) {
    if (name != "")
        options = options sprintf("\n        [%s]='%s'", name, choices != "" ? "one of " choices : argument)
}

$1 == "command" { finish_command(); command = $2; commands = commands " " $2 }
$1 == "option" { argument = $4 ~ /^=/ ? substr($4, 2) : ""; add($2, argument, $6); add($3, argument, $6) }
END { finish_command(); printf "    esac\n}\n_ktally_commands='%s '\n", commands }
