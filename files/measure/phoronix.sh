#!/bin/sh
# Drives the Phoronix Test Suite unattended and offline, and keeps all its files in the work folder.

PTS_HOME=$WORK/phoronix-home

pts() {
    PTS_USER_PATH_OVERRIDE=$PTS_HOME/ NO_EXTERNAL_DEPENDENCIES=1 PTS_SILENT_MODE=1 NO_COLOR=1 \
        "$WORK/phoronix/phoronix-test-suite" "$@" </dev/null >&2
}

# Takes a section, then NAME=VALUE pairs.
pts_options() {
    section=$1
    shift
    printf '<%s>' "$section"
    for option; do printf '<%s>%s</%s>' "${option%%=*}" "${option#*=}" "${option%%=*}"; done
    printf '</%s>\n' "$section"
}

phoronix_unpack() {
    need php
    mkdir "$WORK/phoronix" "$PTS_HOME" && tar -C "$WORK/phoronix" -xf "$WORK/sent/$1" || exit
    # As root, Phoronix would take the machine's own settings, which may allow uploads, and write outside the work folder.
    sed -i "s|is_writable('/var/lib/')|false|; s|/etc/phoronix-test-suite.xml|/nonexistent|g" \
        "$WORK/phoronix/pts-core/pts-core.php" "$WORK/phoronix/pts-core/objects/client/pts_config.php" \
        "$WORK/phoronix/pts-core/objects/nye_Xml/pts_config_nye_XmlReader.php" || exit
    {
        echo '<?xml version="1.0"?><PhoronixTestSuite><Options>'
        pts_options OpenBenchmarking AnonymousUsageReporting=FALSE AllowResultUploadsToOpenBenchmarking=FALSE
        pts_options Modules AutoLoadModules=toggle_screensaver
        pts_options Installation SearchMediaForCache=FALSE "CacheDirectory=$WORK/sent/" \
            "EnvironmentDirectory=$PTS_HOME/installed-tests/"
        pts_options Testing "ResultsDirectory=$PTS_HOME/test-results/" SaveSystemLogs=FALSE \
            AlwaysUploadResultsToOpenBenchmarking=FALSE
        pts_options BatchMode Configured=TRUE SaveResults=TRUE UploadResults=FALSE OpenBrowser=FALSE \
            PromptForTestIdentifier=FALSE PromptForTestDescription=FALSE PromptSaveName=FALSE RunAllTestCombinations=FALSE
        # Of this and NoInternetCommunication Phoronix reads only one, and this one covers both.
        pts_options Networking NoNetworkCommunication=TRUE
        echo '</Options></PhoronixTestSuite>'
    } >"$PTS_HOME/user-config.xml"
}

# Phoronix exits with 0 even if the build fails.
phoronix_install() {
    pts batch-install "$1"
    installed=$PTS_HOME/installed-tests/$1
    ! grep -qs '"INSTALLED"' "$installed/pts-install.json" || return 0
    cat "$installed/install-failed.log" >&2 2>/dev/null
    false || die_with_status "Building $1"
}

# Takes a profile, its arguments, and how many runs to force, if any. A suite names the arguments exactly; a preset
# that matches no choice would silently become another.
phoronix_run() {
    mkdir -p "$PTS_HOME/test-suites/local/edgelab" && rm -rf "$PTS_HOME/test-results/edgelab"
    {
        echo '<?xml version="1.0"?><PhoronixTestSuite>'
        pts_options SuiteInformation Title=edgelab Version=1.0.0 TestType=System Description=edgelab Maintainer=edgelab
        pts_options Execute "Test=$1" "Arguments=$2" "Description=$2"
        echo '</PhoronixTestSuite>'
    } >"$PTS_HOME/test-suites/local/edgelab/suite-definition.xml"
    export TEST_RESULTS_NAME=edgelab TEST_RESULTS_IDENTIFIER=edgelab FORCE_TIMES_TO_RUN="${3:-}"
    fact arguments "$1${2:+ $2}"
    started=$(now)
    pts batch-run local/edgelab
    fact seconds "$started" "$(now)"
    cat "$PTS_HOME/test-results/edgelab/composite.xml" 2>/dev/null || die_with_status "The Phoronix Test Suite"
}
