# shellcheck shell=sh disable=SC2094
# NAME KIND KEEPER INPUT LINK: makes a job's folder and prints its path, or says why not and fails. With
# `input`, it stores its standard input for the job. Descriptor 3 leads to the session.

exec 2>&1
PATH=$PATH:/usr/bin:/bin
umask 077
for tool in base64 cat dd head mkfifo rm sed sleep tail wc; do
    command -v "$tool" >/dev/null || { echo "its machine has no $tool"; exit 1; }
done
# /var/tmp outlasts a reboot, after which a job must be known as lost.
if [ "$2" = detached ]; then first=/var/tmp; else first=${TMPDIR-}; fi
for base in "$first" /tmp "${TMPDIR-}"; do
    case $base in *[[:cntrl:]]* | [!/]* | '') continue ;; esac
    folder=${base%/}/$1
    printf '\n%s\n' "trying $folder" >&3
    mkdir "$folder" 2>/dev/null || continue
    if [ "$5" = split ]; then stderr=stderr; else stderr=''; fi
    cd "$folder" && mkfifo control clock ready go stdout $stderr && printf %s "$3" >keeper.sh &&
        for stream in stdout $stderr; do true >"$stream.0"; done &&
        if [ "$4" = input ]; then cat; fi >input && printf %s "$folder" && exit
    rm -rf "$folder"
    exit 1
done
echo "no temporary folder can be written to"
exit 1
