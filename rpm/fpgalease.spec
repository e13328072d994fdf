# For EL9 and later. iniparser, scdoc and Slurm come from EPEL, and meson and libfdt-devel from CRB.
# EL9 has no libcgroup, so this package works only on cgroup v2, which is EL9's default.
%bcond_with slurm

Name:           fpgalease
Version:        0.2.0
Release:        1%{?dist}
Summary:        Lease FPGA boards to containers
License:        Apache-2.0
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc meson python3 scdoc systemd-rpm-macros
BuildRequires:  iniparser-devel json-c-devel libcurl-devel libfdt-devel openssl-devel sqlite-devel
BuildRequires:  zlib-devel
%if %{with slurm}
BuildRequires:  slurm-devel
%endif
Requires(pre):  shadow-utils
Recommends:     ca-certificates

%description
Before a container starts, fpgalease picks FPGA boards for it, loads the
requested bitstream on them, and closes every other board to it with the
cgroup device controller. Afterwards it scrubs the boards and takes them back.

%package devel
Summary:        Headers for calling libfpgalease and for writing plugins
Requires:       %{name}%{?_isa} = %{version}-%{release}

%description devel
The headers for calling the library and for writing plugins.

%if %{with slurm}
%package slurm
Summary:        Lease FPGA boards to Slurm's jobs
Requires:       %{name}%{?_isa} = %{version}-%{release}

%description slurm
The SPANK plugin that leases boards to Slurm's jobs.
%endif

%prep
%setup -q

%build
%{?set_build_flags}
meson setup build --buildtype plain --prefix %{_prefix} --libdir %{_libdir} \
	--libexecdir %{_libexecdir} --sysconfdir %{_sysconfdir} -Dcgroup_v1=disabled -Dman=enabled \
	-Dslurm=%{?with_slurm:enabled}%{!?with_slurm:disabled}
ninja -C build %{?_smp_mflags}

%install
meson install -C build --no-rebuild --destdir %{buildroot}
# The entry point gets its mode from the list below, with its group.
chmod 755 %{buildroot}%{_libexecdir}/fpgalease/fpgalease-helper

%pre
getent group fpgalease >/dev/null || groupadd --system fpgalease

%post
if [ "$1" = 1 ]; then
	systemctl --quiet enable fpgalease.service fpgalease.timer || :
fi

%preun
# A guard outlives the package, and would keep logins from the boards with no way to lease one.
if [ "$1" = 0 ]; then
	systemctl --quiet stop fpgalease.timer fpgalease.service || :
	status=0
	fpgalease teardown >/dev/null || status=$?
	if [ $status = 75 ]; then
		systemctl --quiet start fpgalease.timer || :
		echo "fpgalease: not removed; end its leases, or run fpgalease teardown --force" >&2
		exit 1
	elif [ $status != 0 ]; then
		echo "fpgalease: its fences and guards stay in force until the next reboot" >&2
	fi
	systemctl --quiet disable fpgalease.timer fpgalease.service || :
fi

%files
%license LICENSE
%doc README.md CHANGELOG.md docs
%dir %{_sysconfdir}/fpgalease
%config(noreplace) %{_sysconfdir}/fpgalease/node-resource.ini
%{_bindir}/fpgalease*
%{_libdir}/fpgalease
%{_libdir}/libfpgalease.so.*
%dir %{_libexecdir}/fpgalease
%{_libexecdir}/fpgalease/fpgalease-engine
%{_libexecdir}/fpgalease/fpgalease-fetch
%attr(4750,root,fpgalease) %{_libexecdir}/fpgalease/fpgalease-helper
%{_prefix}/lib/systemd/system/*
%{_prefix}/lib/systemd/system-generators/*
%{_prefix}/lib/udev/rules.d/*
%{_datadir}/bash-completion/completions/*
%{_datadir}/fpgalease
%{_datadir}/zsh/site-functions/*
%{_mandir}/man[15]/*

%files devel
%{_includedir}/fpgalease
%{_libdir}/libfpgalease.so
%{_libdir}/pkgconfig/fpgalease.pc
%{_mandir}/man3/*

%if %{with slurm}
%files slurm
%{_libdir}/slurm/spank_fpgalease.so
%{_libexecdir}/fpgalease/slurm-health
%endif
