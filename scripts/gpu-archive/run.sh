#!/bin/sh
here=$(cd "$(dirname "$0")" && pwd)
exec "$here/node/node" --import "$here/node_modules/tsx/dist/loader.mjs" "$here/scripts/gpu-archive/run.ts" "$@"
