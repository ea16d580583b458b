// Load and Identify. Each port's vectors go to local memory as they come, so no port waits for another's data.
//
// Vectors queue by the parity of their address. Otherwise a Load that caught up with the drain would be held to the
// drain's pace, a bank behind it. An instruction retires three cycles after its last vector is offered by a port,
// unless the drain delays the write. ready_o is combinational.
module systola_int8_reader
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
  import systola_int8_control_pkg::*;
(
    input  logic                 clk_i,
    input  logic                 rst_i,
    input  dram_settings_t [1:0] dram_i,
    input  logic                 valid_i,
    output logic                 ready_o,
    input  instruction_t         instruction_i,
    output logic                 retired_o,
    output read_request_t        axi_o[DramPorts],
    output logic [3:0]           cache_o[DramPorts],
    input  read_response_t       axi_i[DramPorts],
    output local_request_t [1:0] writes_o,
    input  logic [1:0]           granted_i,
    output vector_t              data_o[2]
);
  // The sources of vectors are the ports, and then Identify.
  localparam int Sources = DramPorts + 1;
  typedef logic [$clog2(Sources)-1:0] source_t;
  localparam source_t IdentifySource = source_t'(DramPorts);

  identify_t identify;
  dealt_burst_t burst;
  logic identifies, identify_ready, dealer_ready, dealer_idle, push, chunks_room, identifying_q;
  logic [DramPorts-1:0] port_room;

  assign identify = instruction_i;
  assign identifies = instruction_i.opcode == OpIdentify;
  assign identify_ready = dealer_idle && chunks_room && !identifying_q;
  assign ready_o = identifies ? identify_ready : dealer_ready;

  systola_int8_dealer u_dealer (
      .clk_i,
      .rst_i,
      .dram_i,
      .valid_i(valid_i && !identifies),
      .ready_o(dealer_ready),
      .move_i(instruction_i),
      .idle_o(dealer_idle),
      .port_room_i(port_room),
      .room_i(chunks_room),
      .push_o(push),
      .burst_o(burst)
  );

  // The ports take turns to hand on a vector.

  logic [DramPorts-1:0] offers, wins, ends_chunk, is_odd;
  local_address_t addresses[DramPorts], identify_address_q, address;
  vector_t vectors[DramPorts], vector;
  logic [DramPorts-1:0] served_q;  // the ports up to the last one that won, which now come after the others
  port_t port;
  logic [7:0] identity_q;
  logic [1:0] parity_room, offers_parity;
  logic vectors_room, has_room, takes;

  always_comb begin
    port = '0;
    for (int k = 0; k < DramPorts; k++) begin
      wins[k] = offers[k];
      for (int other = 0; other < DramPorts; other++) begin
        if (other < k) wins[k] &= !offers[other] || (served_q[other] && !served_q[k]);
        if (other > k) wins[k] &= !offers[other] || served_q[other] || !served_q[k];
      end
      if (wins[k]) port |= port_t'(k);
      is_odd[k] = addresses[k][0];
    end
  end

  assign offers_parity = identifying_q ? 2'b01 << identify_address_q[0] : {|(wins & is_odd), |(wins & ~is_odd)};
  assign has_room = parity_room == '1 && vectors_room;
  assign takes = has_room && (identifying_q || offers != '0);
  assign address = identifying_q ? identify_address_q : addresses[port];
  assign vector = vectors[port];

  for (genvar k = 0; k < DramPorts; k++) begin : g_port
    systola_int8_read_port u_port (
        .clk_i,
        .rst_i,
        .room_o(port_room[k]),
        .push_i(push && burst.port == port_t'(k)),
        .burst_i(burst),
        .axi_o(axi_o[k]),
        .cache_o(cache_o[k]),
        .axi_i(axi_i[k]),
        .valid_o(offers[k]),
        .ready_i(has_room && !identifying_q && wins[k]),
        .address_o(addresses[k]),
        .ends_chunk_o(ends_chunk[k]),
        .data_o(vectors[k])
    );
  end

  logic starts_identify;
  assign starts_identify = valid_i && identifies && identify_ready;

  always_ff @(posedge clk_i) begin
    if (takes) begin
      identifying_q <= 1'b0;
      for (int k = 0; k < DramPorts; k++) served_q[k] <= wins >> k != '0;
    end
    if (starts_identify) begin
      identifying_q <= 1'b1;
      identify_address_q <= local_address_t'(identify.local_address);
      identity_q <= int'(identify.byte_number) < IdentityBytes ? Identity[identify.byte_number] : '0;
    end
    if (rst_i) {identifying_q, served_q} <= {1'b0, DramPorts'(1)};
  end

  for (genvar parity = 0; parity < 2; parity++) begin : g_parity
    logic [LocalBits-1:1] place;
    logic waiting, is_identity;
    vector_t data;

    systola_fifo #(
        .Width(LocalBits + $bits(vector_t)),
        .Depth(32),
        .Direct(1'b1)
    ) u_vectors (
        .clk_i,
        .rst_i,
        .room_o(parity_room[parity]),
        .push_i(has_room && offers_parity[parity]),
        .item_i({
          identifying_q, address[LocalBits-1:1], vector[$bits(vector_t)-1:8], identifying_q ? identity_q : vector[7:0]
        }),
        .valid_o(waiting),
        .ready_i(granted_i[parity]),
        .item_o({is_identity, place, data})
    );

    assign writes_o[parity] = '{valid: waiting, address: {place, 1'(parity)}};
    // Here the zeros share the LUTs of the memory's multiplexer.
    assign data_o[parity] = is_identity ? vector_t'(data[7:0]) : data;
  end

  // Written vectors finish chunks, and finished chunks finish instructions.

  logic written, written_ends_chunk, finished, finished_ends_move;
  logic [1:0] unused_occupancy;
  source_t written_source;
  logic [Sources-1:0] chunk_done_q;

  systola_int8_reorder #(
      .TagBits(1 + $bits(source_t))
  ) u_vector_order (
      .clk_i,
      .rst_i,
      .room_o(vectors_room),
      .push_i(takes),
      .lane_i(address[0]),
      .tag_i(identifying_q ? {1'b1, IdentifySource} : {ends_chunk[port], source_t'(port)}),
      .done_i(granted_i),
      .holds_items_o(unused_occupancy[0]),
      .valid_o(written),
      .tag_o({written_ends_chunk, written_source})
  );

  systola_int8_reorder #(
      .Lanes(Sources),
      .Depth(BurstsInFlight)
  ) u_chunk_order (
      .clk_i,
      .rst_i,
      .room_o(chunks_room),
      .push_i(starts_identify || (push && burst.ends_chunk)),
      .lane_i(dealer_idle ? IdentifySource : source_t'(burst.port)),
      .tag_i(dealer_idle || burst.ends_move),
      .done_i(chunk_done_q),
      .holds_items_o(unused_occupancy[1]),
      .valid_o(finished),
      .tag_o(finished_ends_move)
  );

  always_ff @(posedge clk_i) begin
    chunk_done_q <= written && written_ends_chunk ? Sources'(1) << written_source : '0;
    retired_o <= finished && finished_ends_move;
    if (rst_i) {chunk_done_q, retired_o} <= '0;
  end

  logic unused_fields;
  assign unused_fields = ^identify;
endmodule
