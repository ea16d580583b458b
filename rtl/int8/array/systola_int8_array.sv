// The unit that runs MatMul: a vector a cycle through ArraySize x ArraySize weights, into its own accumulators.
module systola_int8_array
  import systola_config_pkg::*;
  import systola_int8_datapath_pkg::*;
(
    input  logic           clk_i,
    input  logic           double_clk_i,
    input  logic           rst_i,
    input  logic           valid_i,
    output logic           ready_o,
    input  logic [127:0]   instruction_i,
    output logic           retired_o,
    output logic           busy_o,
    output logic           read_valid_o,
    output local_address_t read_address_o,
    input  logic           read_grant_i,
    input  digits_t        read_data_i,
    output logic           tile_valid_o,
    output local_address_t tile_address_o,
    input  logic           tile_grant_i,
    input  digits_t        tile_data_i,
    output logic           available_o,
    input  sum_request_t   request_i,
    output sum_t           sums_o[ArraySize]
);
  if (ArraySize % 8 != 0 || ArraySize > 64) begin : g_bad_size
    $error("The array's size must be a multiple of 8, and at most 64.");
  end

  matmul_t next;
  logic has_next, has_tile, loaded, starts, swapped_q, room, step_valid, step_ready, reads;
  local_address_t address;
  /* verilator lint_off UNUSEDSIGNAL */  // Each stage reads only some of a step's fields.
  array_step_t step, passing, arrived, adding, totalled_q;
  /* verilator lint_on UNUSEDSIGNAL */
  logic [16*ArraySize-1:0] pairs;
  logic [ArraySize/2-1:0] loads;
  logic [CascadeStages:1] later_swaps_q;
  logic [CascadeStages:0] swaps;
  logic [9*ArraySize-1:0] x;
  logic [ArraySize-1:0] keeps_q;
  term_t terms[ArraySize];

  systola_int8_front u_front (
      .clk_i,
      .rst_i,
      .valid_i,
      .ready_o,
      .instruction_i,
      .valid_o(has_next),
      .starts_i(starts),
      .instruction_o(next)
  );

  assign has_tile = next.loads_constants && !next.reads_zeros;

  systola_int8_tile_loader u_loader (
      .clk_i,
      .rst_i,
      .wanted_i(has_next && has_tile),
      .first_i(next.constants),
      .last_column_i(next.lanes),
      .loaded_o(loaded),
      .starts_i(starts),
      .swapped_i(swapped_q),
      .read_valid_o(tile_valid_o),
      .read_address_o(tile_address_o),
      .read_grant_i(tile_grant_i),
      .read_data_i(tile_data_i),
      .pairs_o(pairs),
      .loads_o(loads)
  );

  systola_int8_array_steps u_steps (
      .clk_i,
      .rst_i,
      .offered_i(has_next && (loaded || !has_tile)),
      .matmul_i(next),
      .has_tile_i(has_tile),
      .starts_o(starts),
      .room_i(room),
      .valid_o(step_valid),
      .ready_i(step_ready),
      .step_o(step),
      .reads_o(reads),
      .address_o(address)
  );

  systola_int8_read_stage #(
      .step_t(array_step_t)
  ) u_read (
      .clk_i,
      .rst_i,
      .valid_i(step_valid),
      .ready_o(step_ready),
      .step_i(step),
      .reads_i(reads),
      .address_i(address),
      .read_valid_o,
      .read_address_o,
      .read_grant_i,
      .passing_o(passing),
      .arrived_o(arrived)
  );

  systola_int8_pipe #(
      .step_t(array_step_t),
      .Cycles(CascadeStages + 2 + $clog2(Cascades))
  ) u_through_the_strips (
      .clk_i,
      .rst_i,
      .step_i(arrived),
      .step_o(adding)
  );

  assign swaps = {later_swaps_q, arrived.swaps};

  always_ff @(posedge clk_i) begin
    retired_o <= passing.is_last;
    busy_o <= passing.visit.valid;
    swapped_q <= passing.swaps;
    later_swaps_q <= swaps[CascadeStages-1:0];
    totalled_q <= adding;
    keeps_q <= ~({ArraySize{1'b1}} << adding.lanes);
    if (rst_i) {retired_o, busy_o, swapped_q, totalled_q} <= '0;
  end

  // Each stage of a cascade takes its inputs a cycle after the one above. The delay comes before the subtraction, so that
  // the DSPs are driven by flip-flops, which are quicker than shift registers in LUTs.
  for (genvar s = 0; s < CascadeStages; s++) begin : g_stage
    digit_t zero_point;

    if (s == 0) begin : g_first
      assign zero_point = arrived.zero_point;
    end else begin : g_later
      always_ff @(posedge clk_i) zero_point <= g_stage[s-1].zero_point;
    end
  end

  for (genvar i = 0; i < ArraySize; i++) begin : g_row
    localparam int Stage = i % CascadeLength / 2;
    digit_t digit;
    logic [8:0] x_q;

    if (Stage == 0) begin : g_first
      assign digit = read_data_i[8*i+:8];
    end else begin : g_later
      systola_delay #(
          .Width(8),
          .Cycles(Stage)
      ) u_skew (
          .clk_i,
          .data_i(read_data_i[8*i+:8]),
          .data_o(digit)
      );
    end

    always_ff @(posedge clk_i) x_q <= 9'(digit) - 9'(g_stage[Stage].zero_point);
    assign x[9*i+:9] = x_q;
  end

  for (genvar s = 0; s < ArraySize / 4; s++) begin : g_strip
    term_t strip_terms[4];

    systola_int8_strip u_strip (
        .clk_i,
        .double_clk_i,
        .rst_i,
        .pairs_i(pairs),
        .loads_i(loads[2*s+:2]),
        .swaps_i(swaps),
        .x_i(x),
        .keeps_i(keeps_q[4*s+:4]),
        .is_high_i(totalled_q.is_high),
        .terms_o(strip_terms)
    );

    for (genvar j = 0; j < 4; j++) begin : g_column
      assign terms[4*s+j] = strip_terms[j];
    end
  end

  systola_int8_sums u_sums (
      .clk_i,
      .rst_i,
      .room_o(room),
      .reserves_i(step_valid && step_ready && step.visit.finishes),
      .visit_i(totalled_q.visit),
      .terms_i(terms),
      .available_o,
      .request_i,
      .sums_o
  );

`ifndef SYNTHESIS
  // The DSPs and their model agree only while this holds.
  always_ff @(posedge clk_i) if (!rst_i && loads != '0) shadow_holds_still_in_a_swap : assert (later_swaps_q == '0);
`endif
endmodule
