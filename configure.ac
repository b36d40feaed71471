AC_INIT([spillway], [0.1.0])
AC_CONFIG_SRCDIR([plugins/core/gate/gate.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects no-define -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_ARG_VAR([CLANG], [the compiler for the kernel filter])
AC_CHECK_PROG([CLANG], [clang], [clang])
AS_IF([test -z "$CLANG"], [AC_MSG_ERROR([the kernel filter needs clang; install it, or set CLANG])])
AC_SUBST([MULTIARCH], [$($CC -print-multiarch 2>/dev/null)])
AM_PROG_AR
LT_INIT([disable-static])

AC_ARG_WITH([suricata],
  [AS_HELP_STRING([--with-suricata=PREFIX_OR_SOURCE],
    [where Suricata 8 is installed with its headers, or the tree it was built from])],
  [], [with_suricata="/usr/local /usr"])
AC_ARG_ENABLE([strict],
  [AS_HELP_STRING([--enable-strict], [make warnings errors, and insist on sanitizers in the tests])])

AC_ARG_WITH([daq],
  [AS_HELP_STRING([--with-daq=PREFIX],
    [where the libdaq 3 of Snort is installed with its headers; by default it is looked for])])

AC_C_BIGENDIAN([AC_MSG_ERROR([the spool format needs a little-endian machine])])
AC_CHECK_HEADER([linux/landlock.h], [], [AC_MSG_ERROR([Spillway needs the headers of Linux 5.13 or later])])
AC_SEARCH_LIBS([sem_clockwait], [pthread], [], [AC_MSG_ERROR([Spillway needs sem_clockwait, as in glibc 2.30 or later])])

AS_IF([test "$with_suricata" != no], [SPILLWAY_FIND_SURICATA([$with_suricata])])
AS_IF([test "$with_suricata" != no], [PKG_CHECK_MODULES([YAML], [yaml-0.1])])
AM_CONDITIONAL([WITH_SURICATA], [test "$with_suricata" != no])
SPILLWAY_FIND_DAQ([$with_daq])
PKG_CHECK_MODULES([CORE], [libpcap libsodium libisal libbpf >= 0.8 nettle])
AC_ARG_WITH([hyperscan], [AS_HELP_STRING([--without-hyperscan], [do not use it in triage])])
AS_IF([test "$with_hyperscan" != no],
  [PKG_CHECK_MODULES([HYPERSCAN], [libhs >= 5.2], [with_hyperscan=yes], [with_hyperscan=no])])
AS_IF([test "$with_hyperscan" = yes],
  [CORE_CFLAGS="$CORE_CFLAGS $HYPERSCAN_CFLAGS -DSW_HYPERSCAN" CORE_LIBS="$CORE_LIBS $HYPERSCAN_LIBS"],
  [AC_MSG_WARN([building without Hyperscan: triage will use a slower search of its own])])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.14])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [AC_MSG_WARN([`make check' needs cmocka])])

SPILLWAY_TRY_SANITIZER([ASAN_FLAGS], [-fsanitize=address,undefined -fno-sanitize-recover=all])
SPILLWAY_TRY_SANITIZER([TSAN_FLAGS], [-fsanitize=thread])
# The packet path crosses a dozen small files, and runs half as fast again if they are joined.
SPILLWAY_TRY_FLAGS([LTO_FLAGS], [-flto=auto])
AS_IF([test "$enable_strict" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_ARG_VAR([PYTHON], [the Python that writes the man page of the spillway command])
AC_PATH_PROG([PYTHON], [python3], [false])
AC_MSG_CHECKING([whether $PYTHON can write spillway.1])
AS_IF([$PYTHON -B "$srcdir/python/manpage.py" >/dev/null 2>&AS_MESSAGE_LOG_FD], [command_page=yes],
  [command_page="no; it needs Python 3.11, argparse-manpage and the command's own dependencies"])
AC_MSG_RESULT([$command_page])
AM_CONDITIONAL([COMMAND_PAGE], [test "$command_page" = yes])
AC_CHECK_PROG([HELP2MAN], [help2man], [help2man])
AM_CONDITIONAL([RELAY_PAGE], [test -n "$HELP2MAN" && test "$cross_compiling" = no])

# Suricata's headers define the PACKAGE_* macros for themselves, so ours stay off the command line.
AC_CONFIG_HEADERS([build-aux/config.h])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
