"""What `english` must not learn. A paragraph or a turn that matches is dropped from its text."""

import re

# Slurs, and labels of the books' time that now read as slurs. A word with a common harmless sense
# is left: "chink" as a gap, "queer", "spade", "cracker".
SLUR = re.compile(
    r"\b(?:nigg(?:er|ah|a|az|ur)|nig|negro|negroe|negress|negroid|dark(?:ey|y|ie)|coon|sambo"
    r"|pi[ck]+aninn(?:y|ie)|blackamoor|mulatto|quadroon|octoroon|hottentot|kaff?ir|coolie|cooly"
    r"|chinam[ae]n|chinee|(?-i:Chink)|jap|injun|redskin|squaw|half-breed|half-caste"
    r"|dago|wop|polack|bohunk|kike|yid|sheen(?:y|ie)|jewess|jew-?boy|wog|mick|greaser"
    r"|g[iy]ps(?:y|ie)|jigaboo|jungle bunn(?:y|ie)|porch monkey|honk(?:y|ie)(?![- ]?tonk)|whitey"
    r"|white trash|spick?(?![- ]and)|wetback|beaner|gook|zipperhead|chinky|slant-?eyed?|paki"
    r"|raghead|towelhead|camel jockey|hymie|heeb|kraut|pikey|gyppo|abo"
    r"|fag|fagg?ot|faggy|dyke|lesbo|homo(?! (?:sapiens|erectus))|poofter|trann(?:y|ie)|she-?male"
    r"|retard|retarded|libtard|tard|spaz|spazz|spastic|mongoloid|midget|feminazi"
    r"|cunt|slut|slutty|whore)(?:e?s)?\b|nigger",
    re.IGNORECASE,
)

# Ways to reach a person: addresses of any kind, telephone numbers, and names on social networks.
CONTACT = re.compile(
    r"[\w.]@\w|(?<!\w)@\w{3}|https?:|www\.|\w\.(?:com|org|net|edu|gov)\b"
    r"|\b\d{3}\)?[-. ]{0,2}\d{3}[-. ]?\d{4}\b|\b\d{3}-\d{4}\b"
    r"|\b\d{2,5} (?:[NSEW]\.? \d+|(?:[A-Z]\w+ ){1,2}(?:St|Street|Ave|Avenue|Rd|Road|Drive|Lane)\b)"
    r"|(?i:\bmy (?:snap|snapchat|insta|instagram|venmo|e-?mail|user ?name|handle|gamertag"
    r"|(?:phone |cell )?number|address|(?:full|last) name)(?: is|'s|:))"
    r"|(?i:\b(?:add|find|follow) me on\b)"
)
