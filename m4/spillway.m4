# SPILLWAY_FIND_SURICATA(PATH): sets SURICATA_CPPFLAGS for an install prefix or a built source tree.
AC_DEFUN([SPILLWAY_FIND_SURICATA], [
  AC_MSG_CHECKING([for Suricata's headers])
  SURICATA_CPPFLAGS=
  for place in $1; do
    place=`cd "$place" 2>/dev/null && pwd` || continue
    if test -f "$place/include/suricata/autoconf.h"; then
      suricata_headers=$place/include/suricata
      SURICATA_CPPFLAGS="-isystem $suricata_headers"
      break
    elif test -f "$place/src/autoconf.h"; then
      suricata_headers=$place/src
      SURICATA_CPPFLAGS="-isystem $place/src -isystem $place/rust/gen -isystem $place/rust/dist"
      break
    fi
  done
  AS_IF([test -z "$SURICATA_CPPFLAGS"], [
    AC_MSG_RESULT([not found])
    AC_MSG_ERROR([there are no Suricata headers under: $1
Give --with-suricata the prefix where `make install-headers' put them, or the
source tree from which your Suricata was built.])])
  AC_MSG_RESULT([$suricata_headers])

  suricata_version=`sed -n 's/^.define PACKAGE_VERSION "\(.*\)"/\1/p' "$suricata_headers/autoconf.h"`
  AS_CASE([$suricata_version], [8.0.@<:@6-9@:>@* | 8.0.@<:@1-9@:>@@<:@0-9@:>@*], [],
    [9.0.0-dev], [AC_MSG_WARN([Suricata's development branch changes without notice, and is not supported])],
    [AC_MSG_ERROR([Spillway needs Suricata 8.0.6 or a later 8.0.x, but those headers are from $suricata_version])])
  SURICATA_CPPFLAGS="$SURICATA_CPPFLAGS -DSW_SURICATA_MAJOR=${suricata_version%%.*}"

  # Then decode.h includes DPDK's headers, which are outside the compiler's usual path.
  AS_IF([grep -q '^.define HAVE_DPDK 1' "$suricata_headers/autoconf.h"], [
    PKG_CHECK_MODULES([DPDK], [libdpdk], [],
      [AC_MSG_ERROR([that Suricata was built with DPDK; install DPDK's development package])])
    SURICATA_CPPFLAGS="$SURICATA_CPPFLAGS `echo " $DPDK_CFLAGS" | sed 's/ -I/ -isystem /g'`"])
  AC_SUBST([SURICATA_CPPFLAGS])
  AC_SUBST([SURICATA_PLACE], [$place])
])

# SPILLWAY_TRY_SANITIZER(VARIABLE, FLAGS): sets VARIABLE to FLAGS if programs built so can run.
AC_DEFUN([SPILLWAY_TRY_SANITIZER], [
  AC_MSG_CHECKING([whether $2 works])
  saved_CFLAGS=$CFLAGS
  CFLAGS="$CFLAGS $2"
  AC_RUN_IFELSE([AC_LANG_PROGRAM()], [works=yes], [works=no], [works=no])
  CFLAGS=$saved_CFLAGS
  AC_MSG_RESULT([$works])
  AS_IF([test $works = yes], [$1="$2"],
    [test "$enable_strict" = yes], [AC_MSG_ERROR([--enable-strict needs $2])])
  AC_SUBST([$1])
])

# SPILLWAY_TRY_FLAGS(VARIABLE, FLAGS): sets VARIABLE to FLAGS if programs link with them.
AC_DEFUN([SPILLWAY_TRY_FLAGS], [
  AC_MSG_CHECKING([whether $2 works])
  saved_CFLAGS=$CFLAGS
  CFLAGS="$CFLAGS $2"
  AC_LINK_IFELSE([AC_LANG_PROGRAM()], [works=yes; $1="$2"], [works=no])
  CFLAGS=$saved_CFLAGS
  AC_MSG_RESULT([$works])
  AC_SUBST([$1])
])

# SPILLWAY_FIND_DAQ(PREFIX): sets DAQ_PREFIX, DAQ_CPPFLAGS and the conditional WITH_DAQ.
# Debian's package of libdaq 3 has no pkg-config file, so it goes by the header.
AC_DEFUN([SPILLWAY_FIND_DAQ], [
  AC_MSG_CHECKING([for libdaq 3])
  AS_CASE(["$1"], [no], [sw_places=], [""|yes], [sw_places="/usr/local /usr"], [sw_places="$1"])
  DAQ_PREFIX=
  for sw_place in $sw_places; do
    AS_IF([test -f "$sw_place/include/daq_module_api.h"], [DAQ_PREFIX=$sw_place; break])
  done
  AC_MSG_RESULT([${DAQ_PREFIX:-no, so there will be no module for Snort}])
  AS_IF([test -z "$DAQ_PREFIX" && test -n "$1" && test "$1" != no],
    [AC_MSG_ERROR([there is no include/daq_module_api.h under $sw_places])])
  AS_CASE(["$DAQ_PREFIX"], [""|/usr], [], [DAQ_CPPFLAGS="-isystem $DAQ_PREFIX/include"])
  AC_SUBST([DAQ_PREFIX])
  AC_SUBST([DAQ_CPPFLAGS])
  AM_CONDITIONAL([WITH_DAQ], [test -n "$DAQ_PREFIX"])
])
