-- The Snort 3 that `spillway compare --snort` runs if it is given no configuration.

stream = { }
stream_ip = { }
stream_icmp = { }
stream_tcp = { }
stream_udp = { }
dns = { }
ssl = { }
http_inspect = { }

wizard = {
    spells = { { service = 'http', proto = 'tcp', to_server = { 'GET', 'POST' }, to_client = { 'HTTP/' } } },
    hexes = { { service = 'ssl', proto = 'tcp', to_server = { '|16 03|' }, to_client = { '|16 03|' } } },
}
binder = {
    { when = { proto = 'udp', ports = '53', role = 'server' }, use = { type = 'dns' } },
    { when = { service = 'http' }, use = { type = 'http_inspect' } },
    { when = { service = 'ssl' }, use = { type = 'ssl' } },
    { use = { type = 'wizard' } },
}
ips = { }
