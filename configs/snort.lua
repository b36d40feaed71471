-- Spillway for Snort 3. Put `include 'spillway.lua'` at the end of snort.lua, with this file beside
-- it under that name, and start Snort as before: snort -c snort.lua -i eth1
-- To read a file with this configuration, name its module: snort -c snort.lua --daq pcap -r FILE

-- No packet waits for longer.
local max_delay = 600

daq = {
    -- Where daq_spillway.so is, and libdaq's own modules unless Snort has those built in.
    module_dirs = { '/usr/local/lib/daq' },
    modules = {
        -- The base module comes first. Any will do.
        { name = 'afpacket', mode = 'passive' },
        {
            name = 'spillway',
            mode = 'passive',
            -- Any key of the `spillway:` section in the manual. The folders must exist.
            variables = {
                -- An existing folder. Without it, packets wait in memory only.
                'spool.directory=/var/spool/spillway',
                'max-delay=' .. max_delay .. 's',
                -- Flows that these may match go first. Files or folders, with colons between.
                'triage.rules=/usr/local/etc/snort/rules',
                -- For `spillway gaps`.
                'log=/var/log/snort/spillway.json',
                -- For `spillway status`. This is the default.
                'socket=/var/run/spillway.socket',
            },
        },
    },
}

-- Snort ends a flow that has been silent by the clock of its newest packets, so one that waits
-- seems silent. Established TCP has an hour already. The others have 180 s, and need the wait added.
stream = stream or { }
for _, cache in ipairs({ 'udp_cache', 'icmp_cache', 'ip_cache' }) do
    stream[cache] = stream[cache] or { }
    stream[cache].idle_timeout = (stream[cache].idle_timeout or 180) + max_delay
end

-- Flows stay in Snort's table while they wait, and the idlest go first when it is full.
-- stream.max_flows = 1000000
