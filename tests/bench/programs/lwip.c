/* Sends text over TCP and UDP through an interface in memory that drops some packets. */
#include "bench.h"

#include <lwip/init.h>
#include <lwip/ip.h>
#include <lwip/tcp.h>
#include <lwip/timeouts.h>
#include <lwip/udp.h>

enum { PORT = 7, STREAM_SIZE = 4096, QUEUE_SIZE = 32 };

static struct netif interface;
static struct pbuf *queue[QUEUE_SIZE];
static uint32_t queue_head, queue_tail, milliseconds, received_size;
static struct udp_pcb *datagrams;

u32_t sys_now(void) { return milliseconds; }

static err_t queue_packet(struct netif *netif, struct pbuf *packet, const ip4_addr_t *address) {
  if (draw(40) == 0 || queue_tail - queue_head == QUEUE_SIZE) return ERR_OK;
  struct pbuf *copy = pbuf_clone(PBUF_LINK, PBUF_RAM, packet);
  if (copy) queue[queue_tail++ % QUEUE_SIZE] = copy;
  return ERR_OK;
}

static void poll_interface(void) {
  while (queue_head != queue_tail) ip_input(queue[queue_head++ % QUEUE_SIZE], &interface);
  milliseconds += 50;
  sys_check_timeouts();
}

static void consume_packet(struct pbuf *packet) {
  absorb(packet->tot_len + pbuf_get_at(packet, packet->tot_len - 1));
  pbuf_free(packet);
}

static err_t receive_segment(void *data, struct tcp_pcb *pcb, struct pbuf *packet, err_t error) {
  if (!packet) return tcp_close(pcb);
  received_size += packet->tot_len;
  tcp_recved(pcb, packet->tot_len);
  consume_packet(packet);
  return ERR_OK;
}

static void receive_datagram(void *data, struct udp_pcb *pcb, struct pbuf *packet,
                             const ip_addr_t *address, u16_t port) {
  consume_packet(packet);
}

static err_t accept_connection(void *data, struct tcp_pcb *pcb, err_t error) {
  if (pcb) tcp_recv(pcb, receive_segment);
  return error;
}

static err_t configure_interface(struct netif *netif) {
  netif->output = queue_packet;
  netif->mtu = 576;
  netif->flags = NETIF_FLAG_LINK_UP;
  return ERR_OK;
}

static void start_server(void) {
  ip4_addr_t address, mask;
  IP4_ADDR(&address, 192, 0, 2, 1);
  IP4_ADDR(&mask, 255, 255, 255, 0);
  lwip_init();
  netif_set_up(netif_add(&interface, &address, &mask, NULL, NULL, configure_interface, ip_input));
  struct tcp_pcb *server = tcp_new();
  require(tcp_bind(server, IP_ADDR_ANY, PORT) == ERR_OK);
  tcp_accept(tcp_listen(server), accept_connection);
  datagrams = udp_new();
  require(udp_bind(datagrams, IP_ADDR_ANY, PORT) == ERR_OK);
  udp_recv(datagrams, receive_datagram, NULL);
}

static void send_datagram(const char *text, u16_t size) {
  struct pbuf *packet = pbuf_alloc(PBUF_TRANSPORT, size, PBUF_RAM);
  require(packet && pbuf_take(packet, text, size) == ERR_OK);
  udp_sendto(datagrams, packet, &interface.ip_addr, PORT);
  pbuf_free(packet);
}

static void repeat(void) {
  static char text[1024];
  if (!datagrams) start_server();
  draw_text(text, sizeof text);
  struct tcp_pcb *client = tcp_new();
  require(client && tcp_connect(client, &interface.ip_addr, PORT, NULL) == ERR_OK);
  uint32_t sent_size = received_size = 0;
  while (received_size < STREAM_SIZE) {
    u16_t size = (u16_t)(20 + draw(300));
    size = (u16_t)LWIP_MIN(size, STREAM_SIZE - sent_size);
    if (size && tcp_write(client, text + draw(512), size, 0) == ERR_OK) sent_size += size;
    tcp_output(client);
    poll_interface();
  }
  require(tcp_close(client) == ERR_OK);
  send_datagram(text, (u16_t)(1 + draw(sizeof text)));
  poll_interface();
}
