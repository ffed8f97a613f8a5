// Package bug switches on one ordinary mistake in the provider, named by $ACME_BUG.
package bug

import (
	"log"
	"os"
)

var (
	chosen = os.Getenv("ACME_BUG")
	known  = chosen == ""
)

// Mistakes in the API client, which both providers share.
var (
	Omitempty        = on("omitempty")         // `backups = false` is left out; the API would honour it
	OmitemptyIgnored = on("omitempty-ignored") // `firewall = false` is left out; the API would not
	MisspelledTag    = on("misspelled-tag")
	CamelCaseTag     = on("camel-case-tag")
	NumberAsString   = on("number-as-string")
	WrongResponseTag = on("wrong-response-tag")
	WrongStatus      = on("wrong-status")
	FirstPageOnly    = on("first-page-only")
	NoRetryOn404     = on("no-retry-on-404")
	NoRetryOn429     = on("no-retry-on-429")
	AnswerSentBack   = on("answer-sent-back")
	UnescapedName    = on("unescaped-name")
	ReadWithoutQuery = on("read-without-query")
	WrongGoType      = on("wrong-go-type")
	GoneFailsDelete  = on("gone-fails-delete")
	FirstMatch       = on("first-match")
	MissedMatch      = on("missed-match")
	FilterNotSent    = on("filter-not-sent")
	NoLock           = on("no-lock")
	Ignored404       = on("ignored-404")
	ItemsOnlyAdded   = on("items-only-added")
	WrongShape       = on("wrong-shape")
)

// Mistakes in a resource, which each provider makes in its own idiom.
var (
	GetOk            = on("get-ok")
	ZeroForUnset     = on("zero-for-unset")
	SwappedFields    = on("swapped-fields")
	WrongUnit        = on("wrong-unit")
	QuotedTwice      = on("quoted-twice")
	LastItemOnly     = on("last-item-only")
	WrongID          = on("wrong-id")
	WrongWaiter      = on("wrong-waiter")
	NilPanic         = on("nil-panic")
	RejectsUnknown   = on("rejects-unknown")
	MissingHasChange = on("missing-has-change")
	NeverCleared     = on("never-cleared")
	IgnoredError     = on("ignored-error")
	Clobber          = on("clobber")
	StaleComputed    = on("stale-computed")
	MissingSet       = on("missing-set")
	ReadWrongUnit    = on("read-wrong-unit")
	GoneIsAnError    = on("gone-is-an-error")
	CaseSensitive    = on("case-sensitive")
	JSONAsText       = on("json-as-text")
	GoneStays        = on("gone-stays")
	NoUpdate         = on("no-update")
	RenameInPlace    = on("rename-in-place")
	KeptAfterFailure = on("kept-after-failure")
	BrokenUpgrade    = on("broken-upgrade")
	ImportIDUnused   = on("import-id-unused")
	SuppressedDiff   = on("suppressed-diff")
	NotComputed      = on("not-computed")
	WipesSibling     = on("wipes-sibling")
	AlwaysRecomputed = on("always-recomputed")
	ImportLacksName  = on("import-lacks-name")
	RespelledPlan    = on("respelled-plan") // only the framework is held to its plans
)

func on(name string) bool {
	known = known || name == chosen
	return name == chosen
}

func init() {
	if !known {
		log.Fatalf("ACME_BUG: there is no bug %q; see bug/bug.go", chosen)
	}
}
