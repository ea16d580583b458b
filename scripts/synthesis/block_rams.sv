// Models of the 7 series' block RAMs, as far as the core's netlist uses them: one clock, and no output registers,
// resets, cascades or initial contents. Anything else stops the simulation.
//
// A read of an address that is being written gives the old data only in READ_FIRST mode. Otherwise the model gives
// wrong data on purpose, so that a netlist that relies on it fails.

module block_ram #(
    parameter int Bytes = 4,  // of a port
    parameter bit Simple = 1'b0,  // A only reads and B only writes, each with the data pins of both
    parameter logic [1:0][31:0] ReadWidths = '0,  // with the parity bits; element 0 is port A
    parameter logic [1:0][31:0] WriteWidths = '0,
    parameter logic [1:0] ReadsFirst = '0,
    localparam int RowBits = 16 * Bytes,
    localparam int AddressBits = 9 + $clog2(RowBits)
) (
    input  logic                        clk_i,
    input  logic                        unsupported_i,
    input  logic [1:0]                  enable_i,
    input  logic [1:0][AddressBits-1:0] address_i,  // of a data bit
    input  logic [Bytes-1:0]            write_a_i,
    input  logic [2*Bytes-1:0]          write_b_i,
    input  logic [RowBits-1:0]          data_i,  // port A's in the low half
    input  logic [2*Bytes-1:0]          parity_i,
    output logic [RowBits-1:0]          data_o,
    output logic [2*Bytes-1:0]          parity_o
);
  // Each byte has a parity bit, which only a port of 9 bits or more can reach.
  logic data_q[2**AddressBits];
  logic parity_q[2**AddressBits/8];

  function automatic int data_bits(int width);
    return width - width / 9;
  endfunction

  function automatic int first_bit(int port, int width);
    return int'(address_i[port]) & -data_bits(width);
  endfunction

  function automatic int first_pin(int port);
    return Simple ? 0 : port * 8 * Bytes;
  endfunction

  // Whether the port writes this bit of its word.
  function automatic logic writes(int port, int k);
    return enable_i[port] && k >= 0 && k < data_bits(WriteWidths[port])
        && (port == 0 ? write_a_i[k/8] : write_b_i[k/8]);
  endfunction

  function automatic logic is_spoiled(int address);
    return (!ReadsFirst[0] && writes(0, address - first_bit(0, WriteWidths[0])))
        || (!ReadsFirst[1] && writes(1, address - first_bit(1, WriteWidths[1])));
  endfunction

  always @(posedge clk_i) begin
    if (unsupported_i) $fatal(1, "the netlist uses a block RAM in a way that block_rams.sv does not model");
    for (int port = 0; port < 2; port++) begin
      for (int k = 0; enable_i[port] && k < data_bits(ReadWidths[port]); k++) begin : read
        int address, pin;
        address = first_bit(port, ReadWidths[port]) + k;
        pin = first_pin(port) + k;
        data_o[pin] <= data_q[address] ^ is_spoiled(address);
        if (k % 8 == 7) parity_o[pin/8] <= parity_q[address/8] ^ is_spoiled(address);
      end
    end
    // Only this block touches the contents, and it has read them by now.
    for (int port = 0; port < 2; port++) begin
      for (int k = 0; enable_i[port] && k < data_bits(WriteWidths[port]); k++) begin : write
        int address, pin;
        address = first_bit(port, WriteWidths[port]) + k;
        pin = first_pin(port) + k;
        if (writes(port, k)) data_q[address] = data_i[pin];
        if (writes(port, k) && k % 8 == 7) parity_q[address/8] = parity_i[pin/8];
      end
    end
  end
endmodule

module RAMB18E1 #(
    parameter RAM_MODE = "TDP",
    parameter WRITE_MODE_A = "WRITE_FIRST", WRITE_MODE_B = "WRITE_FIRST",
    parameter int READ_WIDTH_A = 0, READ_WIDTH_B = 0, WRITE_WIDTH_A = 0, WRITE_WIDTH_B = 0, DOA_REG = 0, DOB_REG = 0,
    parameter logic [17:0] INIT_A = '0, INIT_B = '0, SRVAL_A = '0, SRVAL_B = '0
) (
    input  logic        CLKARDCLK, CLKBWRCLK, ENARDEN, ENBWREN, RSTRAMARSTRAM, RSTRAMB,
    input  logic        REGCEAREGCE, REGCEB, RSTREGARSTREG, RSTREGB,
    input  logic [13:0] ADDRARDADDR, ADDRBWRADDR,
    input  logic [ 1:0] WEA,
    input  logic [ 3:0] WEBWE,
    input  logic [15:0] DIADI, DIBDI,
    input  logic [ 1:0] DIPADIP, DIPBDIP,
    output logic [15:0] DOADO, DOBDO,
    output logic [ 1:0] DOPADOP, DOPBDOP
);
  block_ram #(
      .Bytes(2),
      .Simple(RAM_MODE == "SDP"),
      .ReadWidths({READ_WIDTH_B, READ_WIDTH_A}),
      .WriteWidths({WRITE_WIDTH_B, WRITE_WIDTH_A}),
      .ReadsFirst({WRITE_MODE_B == "READ_FIRST", WRITE_MODE_A == "READ_FIRST"})
  ) u_ram (
      .clk_i(CLKARDCLK),
      .unsupported_i(DOA_REG != 0 || DOB_REG != 0 || RSTRAMARSTRAM || RSTRAMB),
      .enable_i({ENBWREN, ENARDEN}),
      .address_i({ADDRBWRADDR, ADDRARDADDR}),
      .write_a_i(WEA),
      .write_b_i(WEBWE),
      .data_i({DIBDI, DIADI}),
      .parity_i({DIPBDIP, DIPADIP}),
      .data_o({DOBDO, DOADO}),
      .parity_o({DOPBDOP, DOPADOP})
  );
endmodule

module RAMB36E1 #(
    parameter RAM_MODE = "TDP",
    parameter WRITE_MODE_A = "WRITE_FIRST", WRITE_MODE_B = "WRITE_FIRST",
    parameter RAM_EXTENSION_A = "NONE", RAM_EXTENSION_B = "NONE",
    parameter int READ_WIDTH_A = 0, READ_WIDTH_B = 0, WRITE_WIDTH_A = 0, WRITE_WIDTH_B = 0, DOA_REG = 0, DOB_REG = 0,
    parameter logic [35:0] INIT_A = '0, INIT_B = '0, SRVAL_A = '0, SRVAL_B = '0
) (
    input  logic        CLKARDCLK, CLKBWRCLK, ENARDEN, ENBWREN, RSTRAMARSTRAM, RSTRAMB,
    input  logic        REGCEAREGCE, REGCEB, RSTREGARSTREG, RSTREGB,
    input  logic [15:0] ADDRARDADDR, ADDRBWRADDR,
    input  logic [ 3:0] WEA,
    input  logic [ 7:0] WEBWE,
    input  logic [31:0] DIADI, DIBDI,
    input  logic [ 3:0] DIPADIP, DIPBDIP,
    output logic [31:0] DOADO, DOBDO,
    output logic [ 3:0] DOPADOP, DOPBDOP
);
  block_ram #(
      .Bytes(4),
      .Simple(RAM_MODE == "SDP"),
      .ReadWidths({READ_WIDTH_B, READ_WIDTH_A}),
      .WriteWidths({WRITE_WIDTH_B, WRITE_WIDTH_A}),
      .ReadsFirst({WRITE_MODE_B == "READ_FIRST", WRITE_MODE_A == "READ_FIRST"})
  ) u_ram (
      .clk_i(CLKARDCLK),
      .unsupported_i(DOA_REG != 0 || DOB_REG != 0 || RSTRAMARSTRAM || RSTRAMB || RAM_EXTENSION_A != "NONE"),
      .enable_i({ENBWREN, ENARDEN}),
      .address_i({ADDRBWRADDR[14:0], ADDRARDADDR[14:0]}),
      .write_a_i(WEA),
      .write_b_i(WEBWE),
      .data_i({DIBDI, DIADI}),
      .parity_i({DIPBDIP, DIPADIP}),
      .data_o({DOBDO, DOADO}),
      .parity_o({DOPBDOP, DOPADOP})
  );
endmodule
