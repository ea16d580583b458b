// Every block RAM of the core: one write port, and one read port whose data follows a cycle later and then holds.
// A read of the address being written gives no defined value; no user relies on it.
module systola_ram #(
    parameter int Width = 8,
    parameter int Depth = 512,
    parameter bit Ultra = 1'b0,
    localparam int Bits = Depth > 1 ? $clog2(Depth) : 1
) (
    input  logic             clk_i,
    input  logic             write_i,
    input  logic [Bits-1:0]  write_address_i,
    input  logic [Width-1:0] data_i,
    input  logic             read_i,
    input  logic [Bits-1:0]  read_address_i,
    output logic [Width-1:0] data_o
);
  localparam int Words = Depth > 1 ? Depth : 2;

  // Attributes cannot portably depend on a parameter.
  if (Ultra) begin : g_ultra
    (* ram_style = "ultra", no_rw_check *) logic [Width-1:0] words[Words];
    always_ff @(posedge clk_i) if (write_i) words[write_address_i] <= data_i;
    always_ff @(posedge clk_i) if (read_i) data_o <= words[read_address_i];
  end else begin : g_block
    (* ram_style = "block", no_rw_check *) logic [Width-1:0] words[Words];
    always_ff @(posedge clk_i) if (write_i) words[write_address_i] <= data_i;
    always_ff @(posedge clk_i) if (read_i) data_o <= words[read_address_i];
  end
endmodule
