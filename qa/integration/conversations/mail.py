"""SMTP, IMAP and POP3."""

from base64 import encodebytes

from .base import BODY, conversation, lines, session
from .web import tls_turns

MAIL = (
    b"From: ann@example.test\nTo: bob@example.test\nSubject: figures\nMIME-Version: 1.0\n"
    b'Content-Type: multipart/mixed; boundary="cut"\n\n'
    b"--cut\nContent-Type: text/plain\n\nSee http://example.test/more\n"
    b"--cut\nContent-Type: application/octet-stream\nContent-Transfer-Encoding: base64\n"
    b'Content-Disposition: attachment; filename="figures.txt"\n\n%s--cut--\n' % encodebytes(BODY)
).replace(b"\n", b"\r\n")
GREETING = b"", b"220 example.test ESMTP", b"EHLO ann.test", b"250-example.test\r\n250 STARTTLS"


@conversation("smtp", "smtp fileinfo")
def smtp(at):
    sender = b"MAIL FROM:<ann@example.test>", b"250 OK"
    recipient = b"RCPT TO:<bob@example.test>", b"250 OK"
    data = b"DATA", b"354 Go on", MAIL + b".", b"250 Queued"
    return session(
        at.tcp(25, 200), *lines(*GREETING, *sender, *recipient, *data, b"QUIT", b"221 Bye")
    )


@conversation("smtp tls")
def smtp_starttls(at):
    return session(at.tcp(25, 150), *lines(*GREETING, b"STARTTLS", b"220 Ready"), *tls_turns())


@conversation("imap", "")
def imap(at):
    greeting = b"", b"* OK ready", b"a CAPABILITY", b"* CAPABILITY IMAP4rev1\r\na OK"
    login = b"b LOGIN bob secret", b"b OK", b"c SELECT INBOX", b"* 1 EXISTS\r\nc OK"
    fetch = b"d FETCH 1 BODY[]", b"* 1 FETCH (BODY[] {%d}\r\n%s)\r\nd OK" % (len(MAIL), MAIL)
    return session(at.tcp(143, 400), *lines(*greeting, *login, *fetch))


@conversation("pop3")
def pop3(at):
    login = b"", b"+OK ready", b"USER bob", b"+OK", b"PASS secret", b"+OK"
    fetch = b"RETR 1", b"+OK %d octets\r\n%s." % (len(MAIL), MAIL)
    return session(at.tcp(110, 300), *lines(*login, *fetch, b"QUIT", b"+OK"))
