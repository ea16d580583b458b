// Asserts AXI's rules on both sides of one port. It drives nothing, and is instantiated only for simulation.
module systola_axi_check
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
(
    input logic            clk_i,
    input logic            rst_i,
    input logic [3:0]      read_cache_i,
    input logic [3:0]      write_cache_i,
    input read_request_t   read_request_i,
    input read_response_t  read_response_i,
    input write_request_t  write_request_i,
    input write_response_t write_response_i
);
`ifndef SYNTHESIS
  systola_handshake_check #(
      .Width($bits(read_cache_i) + $bits(axi_address_t))
  ) u_ar (
      .clk_i,
      .rst_i,
      .valid_i(read_request_i.arvalid),
      .ready_i(read_response_i.arready),
      .item_i({read_cache_i, read_request_i.ar})
  );

  systola_handshake_check #(
      .Width(2 + AxiBits)
  ) u_r (
      .clk_i,
      .rst_i,
      .valid_i(read_response_i.rvalid),
      .ready_i(read_request_i.rready),
      .item_i({read_response_i.rerror, read_response_i.rlast, read_response_i.rdata})
  );

  systola_handshake_check #(
      .Width($bits(write_cache_i) + $bits(axi_address_t))
  ) u_aw (
      .clk_i,
      .rst_i,
      .valid_i(write_request_i.awvalid),
      .ready_i(write_response_i.awready),
      .item_i({write_cache_i, write_request_i.aw})
  );

  systola_handshake_check #(
      .Width(1 + BeatBytes + AxiBits)
  ) u_w (
      .clk_i,
      .rst_i,
      .valid_i(write_request_i.wvalid),
      .ready_i(write_response_i.wready),
      .item_i({write_request_i.wlast, write_request_i.wstrb, write_request_i.wdata})
  );

  // The bursts that the memory has taken and not yet answered.
  int reads_q, write_addresses_q, write_data_q;

  always_ff @(posedge clk_i) begin
    if (!rst_i && read_response_i.rvalid) data_follows_its_address : assert (reads_q > 0);
    if (!rst_i && write_response_i.bvalid) begin
      response_follows_its_burst : assert (write_addresses_q > 0 && write_data_q > 0);
    end
    reads_q <= reads_q + int'(read_request_i.arvalid && read_response_i.arready)
        - int'(read_response_i.rvalid && read_request_i.rready && read_response_i.rlast);
    write_addresses_q <= write_addresses_q + int'(write_request_i.awvalid && write_response_i.awready)
        - int'(write_response_i.bvalid);
    write_data_q <= write_data_q + int'(write_request_i.wvalid && write_response_i.wready && write_request_i.wlast)
        - int'(write_response_i.bvalid);
    if (rst_i) {reads_q, write_addresses_q, write_data_q} <= '0;
  end

  logic unused_error;
  assign unused_error = write_response_i.berror;
`endif
endmodule
