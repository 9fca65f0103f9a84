#!/bin/sh
# Adds this bundle, where it stands, to the account's menu and PATH, and has .ebbing files open in it.
# With --remove, undoes that. Stores, keys and settings are never touched.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
program="$(dirname "$here")/ebbing"
data=${XDG_DATA_HOME:-$HOME/.local/share}
entry="$data/applications/ebbing.desktop"
icon="$data/icons/hicolor/scalable/apps/ebbing.svg"
type="$data/mime/packages/ebbing.xml"
link="$HOME/.local/bin/ebbing"

case ${1-} in
--remove)
    rm -f "$entry" "$icon" "$type"
    if [ "$(readlink "$link")" = "$program" ]; then rm "$link"; fi
    said="Ebbing is out of the menu. You can now delete $(dirname "$here")."
    ;;
"")
    case $program in *[\"\`\$\\%]*)
        echo "Move the bundle to a folder whose path has none of these: \" \` \$ \\ %" >&2
        exit 2
        ;;
    esac
    for file in "$entry" "$icon" "$type" "$link"; do mkdir -p "$(dirname "$file")"; done
    { grep -v '^Exec=' "$here/ebbing.desktop"; echo "Exec=\"$program\" $(sed -n 's/^Exec=ebbing //p' "$here/ebbing.desktop")"; } >"$entry"
    cp "$here/ebbing.svg" "$icon"
    cp "$here/ebbing.xml" "$type"
    if [ -e "$link" ] && [ "$(readlink "$link")" != "$program" ]; then
        said="Ebbing is in the menu. $link is another installation, and was left as it is."
    else
        ln -sf "$program" "$link"
        said="Ebbing is in the menu, and the command is $link."
    fi
    ;;
*)
    echo "Usage: $0 [--remove]" >&2
    exit 2
    ;;
esac

if command -v update-mime-database >/dev/null && [ -d "$data/mime" ]; then update-mime-database "$data/mime"; fi
if command -v update-desktop-database >/dev/null && [ -d "$data/applications" ]; then update-desktop-database "$data/applications"; fi
echo "$said"
