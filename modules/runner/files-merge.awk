# Puts the lines of a sync on top of the last version's list, which is the input; see files.sh.
#
# THIS.added has the lines that the list lacks, and THIS.dropped those of a commit that the new one
# lacks. The list's lines that stay are printed. The added ones go to THIS.taken, or else to THIS.left.

function parent(path) {
    return sub(/\/[^\/]*$/, "", path) ? path : ""
}

function is_folder(line) {
    return line ~ /\t[dp]\t[0-7]*\t.$/
}

BEGIN {
    FS = "\t"
    this = ENVIRON["this"]
    while ((getline <(this ".added")) > 0) added[$1] = $0
    close(this ".added")
    while ((getline <(this ".dropped")) > 0) dropped[$1]
}

# What a folder held goes with it when a file takes its place.
has_replaced && parent($1) in replaced {
    replaced[$1]
    next
}

$1 in added && verb == "exec" && $4 == "m" {
    left[$1] = !is_folder($0) || !is_folder(added[$1])
    print
    next
}

$1 in added {
    if (is_folder($0) && !is_folder(added[$1])) replaced[$1] = has_replaced = 1
    next
}

!($1 in dropped)

END {
    printf "" >(this ".taken")
    while ((getline <(this ".added")) > 0) {
        above = parent($1)
        if (above in left && left[above]) left[$1] = 1
        print >(this ($1 in left ? ".left" : ".taken"))
    }
}
