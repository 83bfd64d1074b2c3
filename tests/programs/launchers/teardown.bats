setup() {
    echo "all is saved" >"$BATS_TEST_TMPDIR/result"
}

# bats's outermost script removes that folder in its EXIT trap.
teardown() {
    sleep 0.3
    cp "$BATS_TEST_TMPDIR/result" careful.log
}

@test "a long test" {
    sh -c 'touch at-work; exec sleep 600'
}
