"""A short, valid conversation in each protocol that Suricata parses, and rules that match them."""

from pathlib import Path

from . import files, industrial, mail, network, remote, services, web  # noqa: F401
from .base import CONVERSATIONS, Conversation, Place

__all__ = ["CONVERSATIONS", "KINDS", "NEVER", "Conversation", "Place"]

KINDS = Path(__file__).with_name("kinds.rules")
NEVER = range(900, 1000)  # the sids in KINDS that no whole conversation raises
