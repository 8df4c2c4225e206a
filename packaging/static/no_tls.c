/*
 * Takes the place of GnuTLS in the static build. Debian's libmicrohttpd refers to it, and it needs
 * p11-kit, of which there is no static library. serve never asks for TLS, so only the first two of
 * these are called. The Makefile points all of libmicrohttpd's other references at no_tls().
 */
#include <stdlib.h>

int gnutls_global_init(void)
{
	return 0;
}

void gnutls_global_deinit(void)
{
}

void no_tls(void)
{
	abort();
}
