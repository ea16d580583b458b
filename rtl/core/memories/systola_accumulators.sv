// The accumulators, in banks with one read and one write port each, for two users who never ask for the same port.
//
// A write is announced a cycle before its data. Read data follows AccumulatorReadCycles after the request, is zero
// after none, and includes the same user's writes up to and including the data offered in that very cycle. So a user
// with one register between reading and writing can add to one address every cycle.
module systola_accumulators
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
  import systola_core_pkg::*;
(
    input  logic                       clk_i,
    input  logic                       rst_i,  // only for the assertions
    input  accumulator_request_t [1:0] reads_i,
    output sums_t                      read_data_o[2],
    input  accumulator_request_t [1:0] writes_i,
    input  sums_t                      write_data_i[2]
);
  if (AccumulatorReadCycles != 2) begin : g_bad_depth
    $error("The forwarding of writes is built for a read of two cycles.");
  end

  accumulator_request_t [1:0] reads_q, writes_q;
  sums_t bank_data[AccumulatorBanks];

  function automatic logic in_bank(accumulator_request_t request, accumulator_bank_t bank);
    return request.valid && accumulator_bank(request.address) == bank;
  endfunction

  function automatic logic same(accumulator_request_t read, accumulator_request_t write);
    return read.valid && read == write;
  endfunction

  always_ff @(posedge clk_i) {reads_q, writes_q} <= {reads_i, writes_i};

  for (genvar b = 0; b < AccumulatorBanks; b++) begin : g_bank
    localparam int Depth = smaller(AccumulatorBankDepth, AccumulatorDepth - b * AccumulatorBankDepth);
    localparam int Bits = index_bits(Depth);
    localparam accumulator_bank_t Bank = accumulator_bank_t'(b);
    logic reader, writer_q, write_q;

    assign reader = in_bank(reads_i[1], Bank);

    always_ff @(posedge clk_i) begin
      writer_q <= in_bank(writes_i[1], Bank);
      write_q  <= in_bank(writes_i[0], Bank) || in_bank(writes_i[1], Bank);
    end

    systola_ram #(
        .Width($bits(sums_t)),
        .Depth(Depth)
    ) u_ram (
        .clk_i,
        .write_i(write_q),
        .write_address_i(writer_q ? writes_q[1].address[Bits-1:0] : writes_q[0].address[Bits-1:0]),
        .data_i(write_data_i[writer_q]),
        .read_i(in_bank(reads_i[0], Bank) || reader),
        .read_address_i(reader ? reads_i[1].address[Bits-1:0] : reads_i[0].address[Bits-1:0]),
        .data_o(bank_data[b])
    );
  end

  // All but one of the places that the data may come from hold zero. A register's reset is free where a multiplexer is
  // not, and the OR fits into the logic of the adder that follows.
  for (genvar u = 0; u < 2; u++) begin : g_user
    sums_t written_q, from_bank_q, from_previous_q, from_present_q;
    logic meets_previous, meets_present, meets_previous_q, meets_present_q, meets_next_q, meets_none_q;

    // Which writes the read meets: the one whose data is offered with the request, the next, and the one after.
    assign meets_previous = same(reads_i[u], writes_q[u]);
    assign meets_present = same(reads_i[u], writes_i[u]);

    always_ff @(posedge clk_i) begin
      from_bank_q <= meets_none_q ? bank_data[accumulator_bank(reads_q[u].address)] : '0;
      from_previous_q <= meets_previous_q ? written_q : '0;
      from_present_q <= meets_present_q ? write_data_i[u] : '0;
      if (writes_q[u].valid) written_q <= write_data_i[u];
      meets_none_q <= reads_i[u].valid && !meets_previous && !meets_present;
      meets_previous_q <= meets_previous && !meets_present;
      meets_present_q <= meets_present;
      meets_next_q <= same(reads_q[u], writes_i[u]);
    end

    assign read_data_o[u] = meets_next_q ? write_data_i[u] : from_bank_q | from_previous_q | from_present_q;
  end

`ifndef SYNTHESIS
  function automatic logic share_a_bank(accumulator_request_t [1:0] requests);
    return requests[0].valid && in_bank(requests[1], accumulator_bank(requests[0].address));
  endfunction

  function automatic logic in_memory(accumulator_request_t request);
    return !request.valid || int'(request.address) < AccumulatorDepth;
  endfunction

  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      one_reader_a_bank : assert (!share_a_bank(reads_i));
      one_writer_a_bank : assert (!share_a_bank(writes_i));
      reads_stay_in_memory : assert (in_memory(reads_i[0]) && in_memory(reads_i[1]));
      writes_stay_in_memory : assert (in_memory(writes_i[0]) && in_memory(writes_i[1]));
    end
  end
`endif
endmodule
