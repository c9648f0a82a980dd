package kerberos

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/millrace-cdc/millrace/connect"
)

const unknownService = "KDC_ERR_S_PRINCIPAL_UNKNOWN"

// missingVersion finds the key's version in the library's error for a keytab that lacks it.
var missingVersion = regexp.MustCompile(`matching key not found in keytab.* kvno: ([1-9]\d*)`)

func ticketOf(owner principal, reply messages.KDCRepFields) *ticket {
	part := reply.DecryptedEncPart
	return &ticket{
		owner: owner, sealed: reply.Ticket, key: part.Key,
		start: latest(part.AuthTime, part.StartTime), end: part.EndTime, renewUntil: part.RenewTill,
	}
}

// requestGrantingTicket logs in with a keytab.
func requestGrantingTicket(p profile, path string, owner principal) (*ticket, error) {
	keys, owner, err := readKeytab(path, owner)
	if err != nil {
		return nil, err
	}
	reply, err := exchangeKeys(p, keys, owner)
	// A keytab made with ktutil has whatever version its author typed. Java and kinit try its keys anyway.
	if match := missingVersion.FindStringSubmatch(fmt.Sprint(err)); match != nil {
		version, _ := strconv.ParseUint(match[1], 10, 32) // Any number will do.
		for i := range keys.Entries {
			keys.Entries[i].KVNO = uint32(version)
		}
		reply, err = exchangeKeys(p, keys, owner)
	}
	if err != nil {
		return nil, explain(fmt.Sprintf("log in as %s with the keytab %s", owner, path), err)
	}
	return ticketOf(owner, reply.KDCRepFields), nil
}

func exchangeKeys(p profile, keys *keytab.Keytab, owner principal) (messages.ASRep, error) {
	// The KDC encrypts its reply with the first type that the principal has, so those of the keytab come first.
	var owned []int32
	for _, entry := range keys.Entries {
		owned = append(owned, entry.Key.KeyType)
	}
	var strong []int32
	for _, id := range p.sessionTypes() {
		if slices.Contains(owned, id) {
			strong = append(strong, id)
		}
	}
	settings := p.forLibrary()
	settings.LibDefaults.DefaultTktEnctypeIDs = union(strong, owned, aesTypes)
	request, err := messages.NewASReqForTGT(owner.realm, settings, owner.forLibrary())
	if err != nil {
		return messages.ASRep{}, err
	}
	// Active Directory does not answer the negotiation of FAST as the library expects.
	return client.NewWithKeytab(owner.name, owner.realm, keys, settings, client.DisablePAFXFAST(true)).ASExchange(owner.realm, request, 0)
}

// requestServiceTicket returns a ticket for the first of the candidates that the KDC knows.
func requestServiceTicket(p profile, granting *ticket, candidates []principal) (t *ticket, err error) {
	var tried []string
	for _, service := range candidates {
		service.realm = cmp.Or(service.realm, granting.owner.realm)
		tried = append(tried, service.String())
		t, err = granting, nil
		if service.realm != granting.owner.realm {
			t, err = exchangeTicket(p, granting, ticketGranter(service.realm), granting.owner.realm, false)
			tried[len(tried)-1] += " (through the trust from " + granting.owner.realm + ")"
		}
		if err == nil {
			t, err = exchangeTicket(p, t, service.forLibrary(), service.realm, false)
		}
		if err == nil {
			return t, nil
		}
		if !strings.Contains(err.Error(), unknownService) {
			break
		}
	}
	return nil, explain("get a ticket for "+strings.Join(tried, " or "), err)
}

// requestRenewal returns the old ticket along with an error.
func requestRenewal(p profile, old *ticket) (*ticket, error) {
	renewed, err := exchangeTicket(p, old, ticketGranter(old.owner.realm), old.owner.realm, true)
	if err != nil {
		return old, explain("renew the ticket of "+old.owner.String(), err)
	}
	return renewed, nil
}

func exchangeTicket(p profile, granting *ticket, service types.PrincipalName, realm string, isRenewal bool) (*ticket, error) {
	owner := granting.owner
	requester := client.NewWithKeytab(owner.name, owner.realm, keytab.New(), p.forLibrary())
	defer requester.Destroy() // A referral to another realm starts a goroutine.
	_, reply, err := requester.TGSREQGenerateAndExchange(service, realm, granting.sealed, granting.key, isRenewal)
	return ticketOf(owner, reply.KDCRepFields), err
}

// failures lists the causes that the library reports, of which it keeps only the text. The first that matches counts.
var failures = []struct {
	signs     []string
	remedy    string
	retriable bool
}{
	{[]string{"KRB_AP_ERR_SKEW", "clock skew", "KRB_AP_ERR_TKT_NYV", "KDC_ERR_NEVER_VALID"}, "this machine's clock differs too much from the KDC's; synchronise both, with NTP for example", true},
	{[]string{"KRB_AP_ERR_TKT_EXPIRED"}, "the KDC takes the ticket for expired; run kinit, or check this machine's clock", true},
	{[]string{"KDC_ERR_C_PRINCIPAL_UNKNOWN"}, "the KDC does not know that principal; check its name and realm", false},
	{[]string{unknownService}, "the KDC does not know that service; check the service's name, address the server by the host name in its principal, " +
		"and check [domain_realm] in krb5.conf", false},
	{[]string{"KDC_ERR_CLIENT_REVOKED", "KDC_ERR_KEY_EXPIRED", "KDC_ERR_NAME_EXP"}, "the account is locked or has expired; ask the KDC's administrator", false},
	{[]string{"KDC_ERR_ETYPE_NOSUPP"}, "the KDC has no encryption type in common with the worker; give both principals AES keys", false},
	{[]string{"KDC_ERR_PREAUTH_FAILED", "KRB_AP_ERR_BAD_INTEGRITY", "Decrypting_Error", "matching key not found"},
		"the key is not the one that the KDC has; export the keytab again, or run kinit again", false},
	{[]string{"no KDCs defined", "any defined KDCs", "no KDC SRV records"}, "krb5.conf names no kdc for the realm; add one under [realms], or " + configRemedy, false},
	{[]string{"Networking_Error", "KDC_ERR_SVC_UNAVAILABLE"}, "no KDC answers; check that one runs, and the realm's kdc in krb5.conf", true},
}

func explain(action string, err error) error {
	for _, failure := range failures {
		if slices.ContainsFunc(failure.signs, func(sign string) bool { return strings.Contains(err.Error(), sign) }) {
			err = fmt.Errorf("cannot %s: %s: %w", action, failure.remedy, err)
			if failure.retriable {
				return connect.Retriable(err)
			}
			return err
		}
	}
	return fmt.Errorf("cannot %s; the KDC's log tells more: %w", action, err)
}
