#!/usr/bin/env bash
# Makes a package that needs only Node: the npm package, with the built addon and the locked dependencies inside it.
# Usage: npm run release [FOLDER]
set -euo pipefail
release=$(realpath "${1:-.}")/$npm_package_name-$npm_package_version-linux-$(node -p process.arch).tgz
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

npm pack --silent --pack-destination "$stage"
tar -xzf "$stage"/*.tgz -C "$stage"
install -D -t "$stage/package/build/Release" build/Release/bulkhead.node
cp package-lock.json "$stage/package"

cd "$stage/package"
npm ci --silent --omit=dev --ignore-scripts --prefer-offline --no-audit
# npm compiles any package that has a binding.gyp.
rm -r binding.gyp native scripts package-lock.json
npm pkg delete scripts devDependencies files
npm pkg set --json bundleDependencies=true "cpu=[\"$(node -p process.arch)\"]"
tar -czf "$release" -C "$stage" --owner=0 --group=0 --mode=u=rwX,go=rX package
echo "$release"
