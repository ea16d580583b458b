// The address first + row * row step + item * step. A start goes before the next row, and that before the next item.
module systola_int8_walk #(
    parameter int Bits = 16
) (
    input  logic            clk_i,
    input  logic            starts_i,
    input  logic [Bits-1:0] first_i,
    input  logic [Bits-1:0] step_i,
    input  logic [Bits-1:0] row_step_i,
    input  logic            next_item_i,
    input  logic            next_row_i,
    output logic [Bits-1:0] address_o
);
  logic [Bits-1:0] step_q, row_step_q, next_row_q;

  always_ff @(posedge clk_i) begin
    if (starts_i) begin
      address_o <= first_i;
      next_row_q <= first_i + row_step_i;
      step_q <= step_i;
      row_step_q <= row_step_i;
    end else if (next_row_i) begin
      address_o  <= next_row_q;
      next_row_q <= next_row_q + row_step_q;
    end else if (next_item_i) begin
      address_o <= address_o + step_q;
    end
  end
endmodule
