#!/bin/sh
# helm-diff is not among the installable tools. This calls Helm back as its `upgrade` does, and exits with 2 on a difference.
words=
for word; do
  case $word in
    upgrade | --allow-unreleased | --detailed-exitcode | --reset-values | --color) ;;
    *) words="$words $word" ;;
  esac
done
set -- $words
case $("$HELM_BIN" version) in
  *v3.*) validate="--validate --dry-run=client" ;;
  *) validate=--dry-run=server ;;
esac
rendered=$("$HELM_BIN" template "$@" --is-upgrade --skip-tests $validate) || exit 1
[ "$("$HELM_BIN" get manifest "$1" 2>/dev/null)" = "$rendered" ] && exit
echo "$rendered"
exit 2
