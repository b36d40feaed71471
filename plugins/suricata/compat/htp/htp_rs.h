/* SPDX-License-Identifier: GPL-2.0-only */
/* Suricata installs app-layer-htp.h without this header, of which Spillway needs only this. */
#ifndef SW_COMPAT_HTP_RS_H
#define SW_COMPAT_HTP_RS_H

typedef struct htp_cfg_t htp_cfg_t;
typedef struct htp_conn_t htp_conn_t;
typedef struct htp_connp_t htp_connp_t;
typedef struct htp_tx_t htp_tx_t;

enum { HTP_REQUEST_PROGRESS_BODY = 3, HTP_RESPONSE_PROGRESS_BODY = 3 };
enum HtpProtocol { HTP_PROTOCOL_INVALID = -2, HTP_PROTOCOL_V1_0 = 100 };

enum HtpProtocol htp_tx_request_protocol_number(const htp_tx_t *tx);
enum HtpProtocol htp_tx_response_protocol_number(const htp_tx_t *tx);

#endif
