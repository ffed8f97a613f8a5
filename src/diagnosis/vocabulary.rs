//! The words that APIs and providers use for the things that the diagnosis has to recognise.

use crate::wire::value::name::Words;

/// Response headers that say where a new object or its job is.
pub const LOCATIONS: Words = Words("location operation-location azure-asyncoperation");
/// Request headers that are about the connection or the caller, never about the resource.
pub const PLUMBING: Words =
    Words("host user-agent accept accept-encoding content-length date authorization");
/// Fields of a request that say which call it is.
pub const CALL_FIELDS: [&str; 6] = [
    "Action",
    "Version",
    "method",
    "jsonrpc",
    "query",
    "operationName",
];
/// Last words of the fields that change from one attempt to the next.
pub const PER_ATTEMPT: Words = Words("token nonce timestamp signature assertion");
/// First words of the operations that take something away.
pub const REMOVALS: Words = Words(
    "deactivate delete deregister detach disable disassociate remove revoke terminate unassign untag",
);
/// Levels that XML and forms put around the items of a list.
pub const LIST_WRAPPERS: [&str; 5] = ["item", "items", "member", "entry", "entries"];

/// Attributes that hold a resource's own identity, not a reference to another.
pub const OWN_KEYS: Words = Words("id name arn self_link uid uuid identifier slug");
/// Providers that call no API, though their values turn up in other providers' calls.
pub const OFFLINE: Words = Words("random null local time tls terraform archive cloudinit");
/// Last words of the fields that the server changes by itself, or that tell what the message is.
pub const SERVER_OWNED: Words = Words(
    "version revision generation etag fingerprint status state phase id at time timestamp date \
     modified updated kind type action token serial url link count index",
);
/// Last words of the attributes that people write for people, and so edit for case and spacing.
pub const PROSE: Words =
    Words("description comment comments title summary notes note display_name message");
/// Values that leave the choice to the API, such as a generated enum's `TIER_UNSPECIFIED`.
pub const NO_CHOICE: Words = Words("unknown unspecified default auto automatic latest inherit");

/// Last words of the fields that say how far an object or a job has come.
pub const STATUS_KEYS: Words = Words("status state phase result outcome rc stat");
pub const FAILED_STATES: Words =
    Words("failed failure fail error errored rollback aborted canceled cancelled");
/// States that an object does not leave by itself.
pub const SETTLED_STATES: Words = Words(
    "active available ready ok done success succeeded successful complete completed finished enabled \
     healthy online stopped deleted created provisioned inservice attached issued",
);
/// States that are passed through.
pub const PASSING_STATES: Words = Words(
    "pending progress queued submitted accepted creating provisioning initializing starting building \
     deploying updating modifying upgrading resizing scaling configuring processing reconciling \
     stopping deleting terminating",
);
/// What a provider says when it gives up waiting.
pub const GAVE_UP: Words = Words("timeout timedout deadline waiting cancel interrupt stillpending");

/// Fields that lead to a list's next page.
pub const NEXT_PAGE: Words = Words(
    "next nexttoken nextpagetoken nextpage nextlink odatanextlink nextmarker nextcursor nexturl \
     nextpageurl nextcontinuationtoken continuationtoken continue",
);
pub const HAS_NEXT_PAGE: Words = Words("hasmore hasnext hasnextpage istruncated truncated");
pub const LIST_TOTALS: Words =
    Words("total totalcount totalitems totalelements totalentries totalresults");
pub const PAGE_SIZES: Words = Words("limit perpage pagesize maxresults maxitems top");

/// Keys of an error's message, the likeliest first.
pub const MESSAGE_KEYS: [Words; 3] = [
    Words("message messages msg errmsg faultstring error_description errorSummary"),
    Words("detail details reason cause exitstatus"),
    Words("error errors description title"),
];
/// Keys of an error's code, the likeliest first.
pub const CODE_KEYS: Words = Words("__type errorcode errcode code faultcode errno reason");
/// Keys of the lists in which an error tells of single fields.
pub const DETAIL_KEYS: Words = Words("errors details causes detail violations");
/// Keys under which an error names a field.
pub const FIELD_KEYS: Words = Words("field param parameter pointer target property loc");
/// Keys that have something in them only when a call went wrong.
pub const ERROR_KEYS: Words = Words(
    "error errors usererrors fault failed failures errormessage errormsg errorcode errcode \
     unsuccessful unprocesseditems failedentries validationerrors",
);
/// Levels that wrap an answer, as opposed to parts of the thing that was read.
pub const ENVELOPES: Words = Words("response result meta envelope body");
/// Parts of an object that tell of its past, its health or the user's own data.
pub const ASIDES: Words = Words(
    "last latest previous history health condition tag label annotation filter overall alert alarm \
     monitor event default desired on",
);

pub const THROTTLED: Words =
    Words("throttl ratelimit requestlimit toomanyrequests slowdown rateexceeded");
pub const NOT_FOUND: Words =
    Words("notfound nosuch notexist nonexistent doesntexist notfind cantfind unabletofind");
pub const CONFLICT: Words = Words("already duplicate inuse conflict");
pub const EXISTS: Words = Words("already exists duplicate taken");
pub const DENIED: Words = Words("accessdenied unauthorized notauthorized forbidden");
/// Words that say, in an error code, what is wrong with the word beside them.
pub const FAULTS: Words =
    Words("invalid missing required malformed bad empty illegal unsupported too not");
/// What an API says of a field that it does not know.
pub const UNKNOWN_FIELD: Words = Words(
    "unknownfield unknownparam unknownprop unknownkey unknownattr unknownargument unknownname unrecogni \
     unexpected additionalpropert notallowed notpermitted notaccepted extrainput",
);
/// What an API says of a field that it needs.
pub const NEEDED: Words = Words("required missing mustbeprovided mustbeset mustbespecified blank");
/// What an API or a provider says of a value of the wrong type.
pub const WRONG_TYPE: Words = Words("integer type string number boolean parse unmarshal");
/// Response headers that name the permission that a call needs.
pub const PERMISSION_HEADERS: Words =
    Words("x-accepted-oauth-scopes x-accepted-github-permissions");

/// What every provider's stack passes through.
pub const PLUGIN_LIBRARIES: Words =
    Words("/terraform-plugin- /go-plugin /go-cty google.golang.org/");
/// Last words of the fields that say why an object is as it is.
pub const REASONS: Words = Words("reason message finalizers");
/// Maps whose values are the user's own words.
pub const LABELS: Words = Words("tags tags_all labels annotations metadata");
/// What an API says when it wants a value in another type.
pub const ASKS_FOR_TYPE: Words = Words(
    "beastring beaninteger beanumber beaboolean oftype notastring notaninteger notanumber expectedstring expectedint cannotunmarshal invalidtype \
     notalist notanarray notamap notanobject bealist beanarray beamap beanobject cannotdeserialize",
);
/// What an API says of a login or a token that it does not accept.
pub const CREDENTIALS: Words = Words(
    "invalidclient invalidgrant invalidtoken expiredtoken tokenexpired tokenhasexpired requestexpired invalidcredential badcredential signaturedoesnotmatch authfailure",
);
/// What is said of a credential that was good once.
pub const EXPIRED: Words = Words("expired");
/// What an API says of a request that it understood and will not take.
pub const INVALID: Words = Words(
    "invalid outofrange mustbe required notvalid cannotunmarshal validation illegalargument cannotparse couldnotparse unabletoparse malformed cannotdeserialize",
);
/// What an API or a provider says of a value that cannot change once the object exists.
pub const UNCHANGEABLE: Words = Words(
    "immutable supportupdat updatenotsupported updateisnotsupported updatenotimplemented notbechanged notbemodified notbeupdated",
);
/// The errors of Go's runtime and decoders, and of the plugin libraries about a provider's own mistakes.
pub const INTERNAL_ERRORS: Words = Words(
    "runtimeerror interfaceconversion cannotunmarshal unconvertibletype sourcedatamustbe strconvparse strconvatoi parsingtime \
     unexpectedendofjson invalidaddresstoset valueconversionerror duplicatesetelement missingresourcestate invalidresultobject \
     alwaysanerrorintheprovider alwaysanissueintheterraformprovider",
);

/// Last words of the calls that ask who the caller is.
pub const ASKS_WHO: Words = Words("calleridentity whoami userinfo me myself");
/// Fields that name the caller in the answer.
pub const CALLERS: Words = Words("username user_name login email userprincipalname");
/// A region's name has one of these, as `eu-west-1` and `us-central1` do.
pub const COMPASS: Words = Words("north south east west central");
/// What an API says when the account may have no more of something.
pub const QUOTA: Words = Words("quota limitexceeded maximumnumberof");
pub const EXPLICIT_DENY: Words = Words("explicitdeny explicitlyden denypolicy denyassignment");
/// What an API's warning says of a part of a request that had no effect.
pub const IGNORED: Words =
    Words("ignor unknownfield duplicatefield unrecogni dropp discard noeffect");
/// Last words of the maps that hold a resource's tags together with those of the provider block.
pub const MERGED_MAPS: Words = Words("tags_all all_tags effective_labels terraform_labels");
/// What the plugin libraries say of a configured attribute that only the provider may set.
pub const UNSETTABLE: Words = Words(
    "thisfieldcannotbeset unconfigurableattribute readonlyattribute computedattributescannot",
);

/// Last words of the query parameters that say where an object is.
pub const SCOPES: Words = Words(
    "namespace ns project region zone dc datacenter partition tenant org organization workspace",
);

/// What an API's decoder says of a body that does not fit its types.
pub const UNDECODABLE: Words =
    Words("unmarshal deserializ parsejson parsethejson decodejson decodefailed");
