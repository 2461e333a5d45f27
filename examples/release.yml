# A GitHub Actions workflow that trains, gates, exports and publishes. Copy it to .github/workflows/ in a
# repository that has bert-dca among its dependencies, and a Hugging Face token that may write in the secret
# HF_TOKEN. It trains on data/labelled.csv, and judges every release on data/held-out.csv, which none may train on.
name: Release the model
on:
  push:
    tags: ['model-v*']
permissions:
  contents: read
# One release at a time, so that each is compared with the one before it.
concurrency: release
env:
  REPO: your-name/news-sentiment
  # The runners have no GPU, so ONNX Runtime's CUDA files are not needed.
  ONNXRUNTIME_NODE_INSTALL: skip
jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/bert-dca
            ~/.cache/huggingface
          key: bert-dca-${{ hashFiles('package-lock.json') }}
      - run: npm ci
      - run: npx bert-dca train --data data/labelled.csv --out run --json
      # Under a gate this exits with 3, and there is no bundle to upload.
      - name: Export the first release
        if: github.ref_name == 'model-v1'
        run: npx bert-dca export run --out bundle --data data/held-out.csv --min-f1 0.85 --json
      - name: Export a later one, unless it is worse than the one in use
        if: github.ref_name != 'model-v1'
        run: npx bert-dca export run --out bundle --data data/held-out.csv --min-f1 0.85 --baseline hf:$REPO --max-drop 0.02 --json
        env:
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
          # Keeps the private bundle out of the workflow's cache.
          HF_HUB_CACHE: ${{ runner.temp }}/hub
      # Whoever can read the repository can download this.
      - uses: actions/upload-artifact@v4
        with: { name: bundle, path: bundle, retention-days: 1 }

  # On another machine, which has only the bundle and never sets libtorch up. Publishing verifies it there.
  publish:
    needs: build
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      - uses: actions/download-artifact@v4
        with: { name: bundle, path: bundle }
      - run: npm ci
      - run: npx bert-dca publish bundle --repo $REPO --json
        env: { HF_TOKEN: '${{ secrets.HF_TOKEN }}' }
