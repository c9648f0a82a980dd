//go:build servers && long

package console

import (
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// The cases share the servers and the browser. Each has a tab and connectors of its own, so each can run alone.
func TestConsole(t *testing.T) {
	c := startCluster(t)
	browser := testenv.StartBrowser(t, desktopWidth, desktopHeight)
	for _, test := range []struct {
		name string
		run  func(*page)
	}{
		{"pipeline", showsThePipeline},
		{"addresses", everyAddressSurvivesAReload},
		{"reader", aReaderSeesNoControl},
		{"actions", eachActionWorksOrSaysWhyNot},
		{"double click", aDoubleClickSendsOneRequest},
		{"pointer", rowsStayUnderThePointer},
		{"quiet faults", tellsOfQuietFaults},
		{"keyboard", worksByKeyboard},
		{"markup", markupStaysText},
		{"other sites", anotherSiteChangesNothing},
		{"editor", createsAndEdits},
		{"editor keeps text", theEditorLosesNoText},
		{"editor slow save", aSlowSaveCannotBeCancelled},
		{"editor secrets", theEditorKeepsSecrets},
		{"editors at once", twoEditorsOverwriteNothing},
		{"remedy restart", restartsAFailedSink},
		{"remedy reset", resetsASource},
		{"remedy acknowledge", acknowledgesMissedRecords},
		{"remedy reload", bringsBackATable},
		{"remedy suspect", mendsASuspectTable},
		{"remedy rewind", rewindsPastADamagedCommit},
		{"rewind", rewindsASink},
		{"snapshot", showsASnapshot},
		{"guided", setsUpAPipeline},
		{"guided dev", setsUpAPipelineUnderDev},
		{"pictures", takePictures},
		{"many connectors", leadsToOneFailedAmongMany},
		{"many tables", listsManyTables},
		{"failed polls", failedPollsLookOutOfDate},
		{"frozen worker", aFrozenWorkerLooksOutOfDate},
		{"dead worker", aDeadWorkersTasksSayUntilWhen},
		{"kafka down", saysThatKafkaIsDown},
	} {
		t.Run(test.name, func(t *testing.T) {
			test.run(openPage(t, browser, c))
			if complaints := browser.Complaints(t); len(complaints) > 0 {
				t.Errorf("a script has failed, or has broken the content security policy: %q", complaints)
			}
		})
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
