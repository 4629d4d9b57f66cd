# Copy to .github/workflows/. It comments on a pull request with what its policy now grants.
# The runner needs `cordon` on its PATH.
name: policy
on:
  pull_request:
    paths: ["**.cordon"]
permissions:
  contents: read
  pull-requests: write
jobs:
  diff:
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - env:
          BASE: ${{ github.event.pull_request.base.sha }}
          NUMBER: ${{ github.event.pull_request.number }}
          GH_TOKEN: ${{ github.token }}
        run: |
          mkdir "$RUNNER_TEMP/base"
          git archive "$BASE" | tar -x -C "$RUNNER_TEMP/base"
          old=$RUNNER_TEMP/base/policy.cordon
          [ -e "$old" ] || old=default
          cordon diff --markdown "$old" policy.cordon > "$RUNNER_TEMP/diff.md" || [ $? = 1 ]
          gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/diff.md"
