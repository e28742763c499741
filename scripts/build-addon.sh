#!/bin/sh
# Compiles the addon. npm runs this on install, with node-gyp on the PATH.

# To install from git, npm installs a clone, packs it without build/, and installs that. It sets this for the clone.
[ -z "$_PACOTE_NO_PREPARE_" ] || exit 0

node-gyp configure --loglevel error && node-gyp build --silent --jobs max && exit 0

echo >&2 "
Bulkhead's native engine did not compile. It needs g++ 12 or later, make and Python 3:
  Debian, Ubuntu   apt-get install g++ make python3
  Fedora           dnf install gcc-c++ make python3
For a host without them, run 'npm run release' in a checkout elsewhere, and install the package that it makes."
exit 1
