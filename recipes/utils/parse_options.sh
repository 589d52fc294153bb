# shellcheck shell=bash
# Source this to set, from `--name value` pairs, the variables that the script has given defaults.
# A variable that is true or false may be named alone, which makes it true.
# `--config FILE` sources defaults first. `--help` prints the comment at the top of the script.

die() {
  echo "$0: $*" >&2
  exit 1
}

for ((_n = 1; _n <= $#; _n++)); do
  [[ ${!_n} == --config ]] || continue
  _next=$((_n + 1))
  _file=${!_next:-}
  [[ $_file != *.yaml && $_file != *.yml ]] || die "--config takes shell defaults; pass a YAML file with --conf"
  [[ -f $_file ]] || die "--config: no such file '$_file'"
  # shellcheck disable=SC1090
  . "$_file"
done

while (($#)); do
  _name=${1#--}
  _name=${_name//-/_}
  case $1 in
    -h | --help)
      sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
      exit 0
      ;;
    --*=*) die "write '${1%%=*} ${1#*=}', not '$1'" ;;
    --config) ;;
    --*)
      [[ $_name =~ ^[a-z][a-z0-9_]*$ && -n ${!_name+set} ]] || die "unknown option $1; see --help"
      if [[ ${!_name} =~ ^(true|false)$ && ${2:---} == --* ]]; then set -- "$1" true "${@:2}"; fi
      (($# > 1)) || die "$1 needs a value"
      if [[ ${!_name} =~ ^(true|false)$ && ! $2 =~ ^(true|false)$ ]]; then die "$1 takes true or false, not '$2'"; fi
      if [[ ${!_name} =~ ^[0-9]+$ && ! $2 =~ ^-?(0|[1-9][0-9]*)$ ]]; then die "$1 takes a whole number, not '$2'"; fi
      printf -v "$_name" %s "$2"
      ;;
    *) die "unexpected argument '$1'; see --help" ;;
  esac
  shift 2
done
