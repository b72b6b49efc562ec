from argparse import ArgumentParser
from typing import Any

from delivery.campaigns.previewing import find_addressee, preview
from delivery.management.base import CampaignCommand, existing_campaign
from delivery.unsubscribing import Links
from workspaces.models import Workspace


class Command(CampaignCommand):
    help = "Print one recipient's message as JSON. Nothing is refreshed or sent."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--to", required=True, metavar="EMAIL")

    def run(self, workspace: Workspace, options: dict[str, Any]) -> None:
        campaign = existing_campaign(workspace, options["campaign"])
        addressee = find_addressee(campaign, campaign.config, options["to"], exactly=True)
        link = Links(workspace).to(addressee.email, addressee.recipient_id)
        self.print_json(preview(campaign, campaign.config, addressee, link))
