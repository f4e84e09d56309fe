from lzcres_cli.cli.table import truncate
from lzcres_cli.core.i18n import _
from lzcres_cli.core.masking import HIDDEN, conceal, mask, masked
from lzcres_cli.core.safe import printable, printable_lines, shorten

SECRET = "k7Jq2mXw9ZpL4vRt"


def test_a_secret_is_masked_before_text_is_cut():
    conceal(SECRET)
    text = f"The key {SECRET} is not valid here"
    assert shorten(text, 18) == truncate(text, 18) == "The key *** is ..."
    assert _("Got {text:.18}", text=text) == "Got `The key *** is ...`"


def test_a_secret_is_masked_before_text_is_escaped():
    conceal("k7Jq2m\tXw9\x1bZpL")
    assert printable("a k7Jq2m\tXw9\x1bZpL") == printable_lines("a k7Jq2m\tXw9\x1bZpL") == "a ***"


def test_renewed_secrets_do_not_push_out_the_others():
    conceal(SECRET)
    for number in range(1000):
        conceal(f"ticket-{number}-x", renewed=True)
    assert masked([SECRET, "ticket-999-x", "ticket-0-x"]) == ["***", "***", "ticket-0-x"]


def test_masking_twice_keeps_the_mask_whole():
    once = mask("a secret", ["secret"], replacement=HIDDEN)
    assert mask(once, ["secret"], replacement=HIDDEN) == f"a {HIDDEN}"
