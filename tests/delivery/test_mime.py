import email.policy

from hypothesis import given
from hypothesis import strategies as st

from delivery.sending.mime import Attachment, compose
from delivery.templating.finishing import one_line
from tests.support.mail_server import body

TRICKY = st.sampled_from(
    [
        "\r\nBcc: x@example.com",
        "=?utf-8?q?x?=",
        '"',
        "\\",
        "<a@b>",
        ",",
        "\n.\n",
        "ž" * 80,
        "x" * 1200,
        "\n--=_alternative\n",
        " ",
    ]
)
TEXT = st.lists(
    TRICKY | st.text(st.characters(codec="utf-8", exclude_categories=["Cc", "Zl", "Zp", "Zs"]), max_size=8), max_size=5
).map("".join)


@given(name=TEXT, subject=TEXT, text=TEXT)
def test_whatever_the_data_holds_arrives_as_text(name, subject, text):
    content = {"subject": one_line(subject), "text": text, "html": f"<p>{text}"}
    raw = compose(
        "Shop, Inc. <news@shop.example>", (name, "ann@example.com"), content, "https://u.example/" + "t" * 200
    )
    message = email.message_from_bytes(raw, policy=email.policy.default)
    assert raw.isascii() and max(map(len, raw.split(b"\r\n"))) <= 998 and b"\n" not in raw.replace(b"\r\n", b"")
    assert len(message.keys()) == 9
    assert [one.addr_spec for one in message["To"].addresses] == ["ann@example.com"]
    assert (message["Subject"], message["From"].addresses[0].display_name) == (content["subject"], "Shop, Inc.")
    assert (body(message, "plain"), body(message)) == (
        text.replace("\r\n", "\n"),
        content["html"].replace("\r\n", "\n"),
    )
    assert b"\r\nList-Unsubscribe: <https://u.example/" + b"t" * 200 + b">\r\n" in raw


def test_names_and_files_keep_their_letters():
    files = [Attachment('Účet "1".pdf', "application/pdf", b"%PDF\x00\xff")]
    raw = compose(
        "Čaj <news@čaj.example>", ("Zoë Černá", "zoe@čaj.example"), {"subject": "", "text": "a", "html": ""}, "", files
    )
    message = email.message_from_bytes(raw, policy=email.policy.default)
    assert (message["To"], message["From"]) == ("Zoë Černá <zoe@xn--aj-dma.example>", "Čaj <news@xn--aj-dma.example>")
    assert [(part.get_filename(), part.get_content()) for part in message.iter_attachments()] == [
        ('Účet "1".pdf', b"%PDF\x00\xff")
    ]
