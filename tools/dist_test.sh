#!/usr/bin/env bash
# Usage: dist_test.sh CONFIG WEIGHTS RANKS [flags]. Across nodes, set NNODES, NODE_RANK and MASTER_ADDR.
set -euo pipefail
exec python -m torch.distributed.run --nproc-per-node "$3" --nnodes "${NNODES:-1}" \
  --node-rank "${NODE_RANK:-0}" --master-addr "${MASTER_ADDR:-127.0.0.1}" \
  --master-port "${PORT:-29500}" -m mmship test "$1" "$2" "${@:4}"
