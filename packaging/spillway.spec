# Build from the tarball of `make dist`, on a machine that has the suricata package:
#
#   rpmbuild -tb spillway-*.tar.gz --define 'suricata_tree PREFIX_OR_SOURCE'
#
# RHEL 9's Python is too old for the command: add `--without command` there.
%bcond_without command
%bcond_without hyperscan
%{!?suricata_tree: %global suricata_tree %{_prefix}}
%{!?suricata_version: %global suricata_version %(rpm -q --qf '%%{VERSION}-%%{RELEASE}' suricata | grep -v ' ' || echo 0)}
# The user to whom that package's Suricata drops its privileges.
%{!?suricata_user: %global suricata_user suricata}

# It would require nats-py, which a distribution may lack and only `ship` and `assist` need.
%{?python_disable_dependency_generator}
%global __provides_exclude_from ^%{_libdir}/suricata/

Name:           spillway
Version:        0.1.0
# A rebuild for a later Suricata must count as an upgrade.
Release:        1.suricata%(echo %{suricata_version} | tr - .)
Summary:        Overload control plugin for Suricata
License:        GPL-2.0-only
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  clang
BuildRequires:  gcc
BuildRequires:  help2man
BuildRequires:  make
BuildRequires:  pkgconfig(jansson) >= 2.14
BuildRequires:  pkgconfig(yaml-0.1)
BuildRequires:  pkgconfig(libbpf) >= 0.8
BuildRequires:  pkgconfig(libisal)
BuildRequires:  pkgconfig(libpcap)
BuildRequires:  pkgconfig(libsodium)
BuildRequires:  pkgconfig(nettle)
BuildRequires:  systemd-rpm-macros
%if %{with hyperscan}
BuildRequires:  pkgconfig(libhs) >= 5.2
%endif
Requires:       suricata = %{suricata_version}
# For the owner of the spool folder.
Requires(pre):  suricata
%if %{with command}
BuildRequires:  python3-devel >= 3.11
BuildRequires:  python3dist(argparse-manpage)
BuildRequires:  python3dist(crc32c)
BuildRequires:  python3dist(hatchling) >= 1.27
BuildRequires:  python3dist(pip)
Requires:       python3dist(crc32c)
Requires:       python3dist(lz4)
Requires:       python3dist(prometheus-client)
Requires:       python3dist(pynacl)
Requires:       python3dist(pyzstd)
Requires:       python3dist(tqdm)
Requires:       util-linux
Recommends:     python3dist(nats-py)
Suggests:       ethtool iproute python3-jinja2 python3-matplotlib python3-numpy
%endif

%description
When Suricata cannot keep up, the kernel drops packets at random. Spillway
decides for each packet instead: inspect it now, inspect it later, or discard
it and say so. The plugin is built for one exact version of Suricata.

%prep
%if "%{suricata_version}" == "0"
echo "Install suricata, or give --define 'suricata_version VERSION-RELEASE'" >&2
exit 1
%endif
%autosetup
sed -i 's/^SupplementaryGroups=root$/& %{suricata_user}/' systemd/spillway-exporter.service
sed -i 's/^User=root$/User=%{suricata_user}/' systemd/spillway-ship.service
sed -i 's|/etc/default/|/etc/sysconfig/|' systemd/*.service docs/*.md

%build
%configure --docdir=%{_docdir}/%{name} --with-suricata=%{suricata_tree} --with-daq=no \
    %{!?with_hyperscan:--without-hyperscan} %{!?with_command:PYTHON=/bin/false}
%make_build

%install
%make_install
install -d %{buildroot}%{_localstatedir}/lib/suricata/data/spillway
%if %{with command}
%{__python3} -m pip install --no-deps --no-index --no-build-isolation --ignore-installed \
    --no-compile --root %{buildroot} --prefix %{_prefix} ./python
# These name the build's folder, and would let pip remove the package's files.
cd %{buildroot}%{python3_sitelib}/suricata_spillway-*.dist-info
rm direct_url.json RECORD
%else
rm %{buildroot}%{_unitdir}/spillway-*.service
%endif

%if %{with command}
%preun
%systemd_preun spillway-exporter.service spillway-replay.service spillway-ship.service

%postun
%systemd_postun_with_restart spillway-exporter.service spillway-ship.service
%endif

%files
%license COPYING
%{_docdir}/%{name}
%{_bindir}/spillway-relay
%{_mandir}/man1/spillway-relay.1*
%dir %{_libdir}/suricata
%{_libdir}/suricata/spillway.so
%dir %attr(0750,%{suricata_user},%{suricata_user}) %{_localstatedir}/lib/suricata/data
# It holds payloads.
%dir %attr(0700,%{suricata_user},%{suricata_user}) %{_localstatedir}/lib/suricata/data/spillway
%if %{with command}
%{_bindir}/spillway
%{_mandir}/man1/spillway.1*
%{python3_sitelib}/spillway
%{python3_sitelib}/suricata_spillway-*.dist-info
%{_unitdir}/spillway-*.service
%endif

%changelog
* Fri Dec 25 2026 The Spillway project <spillway@spillway.invalid> - 0.1.0-1
- Initial release.
