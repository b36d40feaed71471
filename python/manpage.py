"""Prints spillway(1), from the command's own parser. `make` runs it."""

from unittest.mock import patch

from argparse_manpage.manpage import Manpage

from spillway import __version__
from spillway.cli import build_parser

SEE_ALSO = """\
.BR spillway-relay (1),
.BR suricata (1),
and the manual in share/doc/spillway.
"""

# A default that is the machine's name must not be the builder's.
with patch("socket.gethostname", return_value="HOSTNAME"):
    parser = build_parser()
parser.man_short_description = "look after a sensor that runs the Spillway plugin"
about = {"project_name": "Spillway", "version": __version__, "manual_title": "User Commands"}
page = Manpage(parser, _data=about)
page.add_section("SEE ALSO", ">", SEE_ALSO)
print(page)
