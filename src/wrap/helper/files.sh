# shellcheck shell=sh
# The functions of the helper that file transfers use.
