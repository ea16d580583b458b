// Reads the next MatMul's tile into the array's shadow, a column a cycle, while the MatMul before it streams.
//
// While wanted_i is high, first_i and last_column_i hold still. loaded_o is combinational, and says that the MatMul may
// start. The shadow is then in use until swapped_i, a cycle after that MatMul's first step has passed its read stage.
module systola_int8_tile_loader
  import systola_config_pkg::*;
  import systola_int8_datapath_pkg::*;
(
    input  logic                    clk_i,
    input  logic                    rst_i,
    input  logic                    wanted_i,
    input  local_address_t          first_i,
    input  logic [5:0]              last_column_i,
    output logic                    loaded_o,
    input  logic                    starts_i,
    input  logic                    swapped_i,
    output logic                    read_valid_o,
    output local_address_t          read_address_o,
    input  logic                    read_grant_i,
    input  digits_t                 read_data_i,
    output logic [16*ArraySize-1:0] pairs_o,
    output logic [ArraySize/2-1:0]  loads_o  // for each pair of columns
);
  typedef struct packed {
    logic valid;
    logic is_last;
    logic [5:0] column;
  } step_t;

  logic shadow_free_q, loaded_q, valid, ready;
  logic [5:0] column_q;
  /* verilator lint_off UNUSEDSIGNAL */  // Each stage reads only some of a step's fields.
  step_t step, passing, arrived, packing_q;
  /* verilator lint_on UNUSEDSIGNAL */
  digits_t column_data_q;

  assign valid = wanted_i && shadow_free_q;
  assign step = '{valid: 1'b1, is_last: column_q == last_column_i, column: column_q};
  assign loaded_o = loaded_q || passing.is_last;

  always_ff @(posedge clk_i) begin
    if (swapped_i) shadow_free_q <= 1'b1;
    if (valid && ready) begin
      column_q <= step.is_last ? '0 : column_q + 1'b1;
      shadow_free_q <= !step.is_last;
    end
    loaded_q <= loaded_o && !starts_i;
    packing_q <= arrived;
    column_data_q <= read_data_i;
    loads_o <= (ArraySize / 2)'(packing_q.valid) << packing_q.column[5:1];
    if (rst_i) {shadow_free_q, loaded_q, column_q} <= {1'b1, 1'b0, 6'b0};
  end

  systola_int8_read_stage #(
      .step_t(step_t)
  ) u_read (
      .clk_i,
      .rst_i,
      .valid_i(valid),
      .ready_o(ready),
      .step_i(step),
      .reads_i(1'b1),
      .address_i(first_i + local_address_t'(column_q)),
      .read_valid_o,
      .read_address_o,
      .read_grant_i,
      .passing_o(passing),
      .arrived_o(arrived)
  );

  for (genvar i = 0; i < ArraySize; i++) begin : g_row
    systola_int8_weight_pair u_pair (
        .clk_i,
        .takes_low_i(packing_q.valid && !packing_q.column[0]),
        .takes_high_i(packing_q.column[0]),
        .digit_i(column_data_q[8*i+:8]),
        .pair_o(pairs_o[16*i+:16])
    );
  end
endmodule
