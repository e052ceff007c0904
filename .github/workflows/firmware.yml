# NOT YET RUN. The firmware has never been linked; docs/sniffers.md says what has been checked.
#
# Builds one image for each chip with ESP-IDF, and attaches them to a published release.
name: Firmware

on:
  release:
    types: [published]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    container: espressif/idf:v5.5.5
    strategy:
      fail-fast: false
      matrix:
        chip: [esp32, esp32c3, esp32s3, esp32c6]
    steps:
      - uses: actions/checkout@v4
      - name: Build
        working-directory: firmware_bridge/esp32
        shell: bash
        run: |
          . "$IDF_PATH/export.sh"
          idf.py set-target ${{ matrix.chip }} build
          idf.py merge-bin -o wideep-${{ matrix.chip }}.bin
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.chip }}
          path: firmware_bridge/esp32/build/wideep-${{ matrix.chip }}.bin
          if-no-files-found: error

  attach:
    if: github.event_name == 'release'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Attach the images
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          TAG: ${{ github.event.release.tag_name }}
        run: |
          sha256sum wideep-*.bin > firmware.sha256
          gh release upload "$TAG" wideep-*.bin firmware.sha256 --clobber
