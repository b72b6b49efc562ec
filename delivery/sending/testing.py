"""Sends one test message: of a campaign with the data of a chosen recipient, or of a mail server."""

from collections.abc import Sequence

from core.errors import UserError
from core.setting import Config
from delivery.campaigns.previewing import preview
from delivery.campaigns.renderer import Addressee, Content
from delivery.campaigns.saving import log
from delivery.declarations import sender_of
from delivery.models import Campaign, MailServer, Message, Outcome
from delivery.sending.accounts import Account, account_for, account_of
from delivery.sending.attachments import fetch_attachments
from delivery.sending.letters import outbox_copy
from delivery.sending.mime import Attachment, compose, for_smtp
from delivery.sending.preparing import check_installation
from delivery.sending.smtp import Connection, Letter
from delivery.unsubscribing import sample_link
from delivery.unused_pictures import keep_pictures, pictures_in
from recipients.mailable import Objection, objections_to
from workspaces.models import Workspace


def _hand_over(
    account: Account, sender: str, email: str, content: Content, link: str = "", files: Sequence[Attachment] = ()
) -> None:
    text = compose(sender, ("", email), content, link, files, headers=account.headers())
    with Connection(account) as connection:
        verdict = connection.deliver(Letter(0, for_smtp(sender_of(sender)[1]), for_smtp(email), text))
    if verdict.outcome != Outcome.SENT:
        raise UserError(f"The test was not sent. {verdict.detail}")


def try_server(server: MailServer, sender: str, email: str) -> None:
    text = f"This is a test from Headwater. It went through {server}."
    _hand_over(
        account_of(server), sender, email, {"subject": "[Test] Your mail server works", "text": text, "html": ""}
    )


def _check_has_not_said_no(workspace: Workspace, email: str) -> None:
    """A test needs no recorded yes, since it usually goes to a colleague who is on no list."""
    objection = objections_to(workspace, [email]).get(email)
    if objection and objection != Objection.NO_YES:
        raise UserError(f"{email} is not mailed ({objection.label.lower()}), and gets no tests either.")


def send_test(campaign: Campaign, config: Config, addressee: Addressee, email: str, actor: str) -> str:
    """Send the test, and return a sentence about what became of it."""
    check_installation(campaign.workspace, config["transactional"])
    if not config["from"]:
        raise UserError("Say who sends it, under From.")
    if email != actor:
        _check_has_not_said_no(campaign.workspace, email)
    content = preview(campaign, config, addressee, sample_link())
    content["subject"] = f"[Test] {content['subject']}"
    attachments = fetch_attachments(addressee.item.get("attachments", ()), config["transactional"])
    keep_pictures(pictures_in(*content.values()))
    if not (account := account_for(campaign.workspace, config["transactional"])):
        kept = outbox_copy(config["from"], Addressee(email), content, [one.name for one in attachments])
        Message.objects.create(
            campaign=campaign, email=email, recipient_id=addressee.recipient_id, status=Outcome.TEST, kept=kept
        )
        return "No mail server is set, so the test was not sent. It is in the outbox."
    link = "" if config["transactional"] else sample_link()
    _hand_over(account, config["from"], email, content, link, attachments)
    log(campaign, actor, f"Sent {email} a test of")
    return f"The test is on its way to {email}."
