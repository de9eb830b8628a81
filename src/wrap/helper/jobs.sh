# shellcheck shell=sh
# The functions of the helper that jobs use.
