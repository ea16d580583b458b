// The Linux layer, on a folder of plain files that plays the board's /dev, /sys and /usr/lib.

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <csignal>
#include <fstream>

#include "runtime/zynq/bus_errors.h"
#include "runtime/zynq/linux_host.h"
#include "runtime/zynq/zynq_device.h"
#include "support/files.h"
#include "tests/runtime/zynq/board/moving_model.h"
#include "tests/support/refusal.h"
#include "tests/support/scratch.h"

namespace systola {
namespace {

namespace fs = std::filesystem;

class LinuxHostTest : public testing::Test {
 protected:
  void SetUp() override {
    put(kManager / "name", "Xilinx Zynq FPGA Manager\n");
    put(kManager / "state", "operating\n");
    put("dev/mem", "", 0xA000'1000);
  }

  /// The file is sparse past the text.
  void put(const fs::path& name, std::string_view text, uint64_t size_bytes = 0) const {
    write_file(root() / name, text);
    if (size_bytes != 0) fs::resize_file(root() / name, size_bytes);
  }

  void put_udmabuf() const {
    put("dev/udmabuf0", "", 1 << 20);
    put(kUdmabuf / "phys_addr", "0x000000001f100000\n");
    put(kUdmabuf / "size", "1048576\n");
    put(kUdmabuf / "sync_for_cpu", "");
    put(kUdmabuf / "sync_for_device", "");
  }

  std::string text_at(const fs::path& name, int64_t offset_bytes, int size_bytes) const {
    std::string text(size_bytes, '\0');
    std::ifstream(root() / name).seekg(offset_bytes).read(text.data(), size_bytes);
    return text;
  }

  void poke(uint64_t address, uint32_t word) const {
    std::fstream(root() / "dev/mem", std::ios::in | std::ios::out)
        .seekp(static_cast<std::streamoff>(address))
        .write(reinterpret_cast<const char*>(&word), sizeof word);
  }

  LinuxHost open(LinuxOptions options = {}) const {
    options.root = root();
    return open_linux_host(options);
  }

  const fs::path& root() const { return folder_.path(); }

  static inline const fs::path kManager = "sys/class/fpga_manager/fpga0";
  static inline const fs::path kUdmabuf = "sys/class/u-dma-buf/udmabuf0";

 private:
  ScratchFolder folder_;
};

TEST_F(LinuxHostTest, MapsTheRegistersWhereTheFamilyHasThem) {
  put_udmabuf();
  open().registers->write(0x18, 0x64636261);
  EXPECT_EQ(text_at("dev/mem", 0x4040'0018, 4), "abcd");
  EXPECT_EQ(open().registers->read(0x18), 0x64636261U);
  open({.dma_address = 0x4041'0000}).registers->write(0, 0x68676665);
  EXPECT_EQ(text_at("dev/mem", 0x4041'0000, 4), "efgh");

  put(kManager / "name", "Xilinx ZynqMP FPGA Manager\n");
  open().registers->write(0x28, 0x6C6B6A69);
  EXPECT_EQ(text_at("dev/mem", 0xA000'0028, 4), "ijkl");
}

TEST_F(LinuxHostTest, RefusesBeforeItTouchesTheFabric) {
  EXPECT_REFUSAL(open(), "XRT is not installed, and", "modprobe u-dma-buf");
  EXPECT_REFUSAL(open({.memory = "xrt"}), "XRT is not installed");
  EXPECT_REFUSAL(open({.dma_address = 0x0040'0000}), "fabric's address range", "0x40400000");
  EXPECT_REFUSAL(open({.dma_address = 0x4040'0004}), "start of a page");
  put(kManager / "state", "unknown\n");
  EXPECT_REFUSAL(open(), "no bitstream is loaded");
  fs::remove_all(root() / kManager);
  EXPECT_REFUSAL(open(), "not a Zynq");
}

TEST_F(LinuxHostTest, ServesOneProgramAtATime) {
  put_udmabuf();
  const LinuxHost first = open();
  EXPECT_REFUSAL(open(), "in use");
}

TEST_F(LinuxHostTest, TellsMemoryFromADma) {
  put_udmabuf();
  const LinuxHost host = open();
  ZynqDevice device(*host.registers, *host.memory, {0.002});
  EXPECT_REFUSAL(device.load(MovingModel({}, 10, 1).artifacts), "no AXI DMA answers", ".hwh");
  EXPECT_EQ(host.registers->read(0), 0U) << "another design's registers are left alone";
}

// A mapping past the end of a file raises SIGBUS, as an address that the fabric lacks does.
TEST_F(LinuxHostTest, SaysWhichDesignToLoadInPlaceOfABusError) {
  put_udmabuf();
  const auto usual_handler = std::signal(SIGBUS, SIG_IGN);
  {
    const LinuxHost host = open();
    fs::resize_file(root() / "dev/mem", 0x4040'1000);
    EXPECT_EQ(host.registers->read(SYSTOLA_CLOCK_RECORD_OFFSET), 0U);
    fs::resize_file(root() / "dev/mem", 0);
    EXPECT_REFUSAL(host.registers->read(4), "0x40400004 with a bus error");
    EXPECT_REFUSAL(host.registers->write(0, 1), "bus error");
  }
  EXPECT_REFUSAL(open(), "0x40400000 with a bus error", "base.bit", "top_<arch>.bit");
  EXPECT_EQ(std::signal(SIGBUS, usual_handler), SIG_IGN);
}

TEST(DmaMapping, IsNotTouchedIfTheClockRecordAnswers) {
  constexpr size_t kBytes = SYSTOLA_CLOCK_RECORD_OFFSET + 4;
  void* const mapping = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  auto* const words = static_cast<uint32_t*>(mapping);
  words[SYSTOLA_CLOCK_RECORD_OFFSET / 4] = SYSTOLA_CLOCK_RECORD_MARK + SYSTOLA_CLOCK_HAS_MMCM + 100'000;
  ASSERT_EQ(mprotect(mapping, 1, PROT_NONE), 0);
  EXPECT_NO_THROW(require_dma_mapped(words, 0x4040'0000));
  munmap(mapping, kBytes);
}

TEST_F(LinuxHostTest, LeavesTheKriasBootDesignAlone) {
  put_udmabuf();
  put(kManager / "name", "Xilinx ZynqMP FPGA Manager\n");
  put("sys/kernel/config/device-tree/overlays/k26-starter-kits_image_1/status", "applied\n");
  put(kManager / "flags", "100\n");
  EXPECT_REFUSAL(open(), "still holds k26-starter-kits", "top_<arch>.bit");
  put(kManager / "flags", "0\n");
  EXPECT_NO_THROW(open());
}

TEST_F(LinuxHostTest, ReadsTheClockOfAZynq7000) {
  put_udmabuf();
  EXPECT_EQ(open().registers->clock_mhz(), std::nullopt);
  poke(0xF800'0100, 26 << 12);
  poke(0xF800'0108, 20 << 12);
  poke(0xF800'0170, 2 << 20 | 4 << 8);
  EXPECT_EQ(open().registers->clock_mhz(), 125);
  poke(0xF800'0170, 2 << 20 | 4 << 8 | 2 << 4);
  EXPECT_EQ(open().registers->clock_mhz(), 162.5) << "from the processor's PLL";
  put("sys/kernel/debug/clk/ps_clk/clk_rate", "40000000\n");
  EXPECT_EQ(open().registers->clock_mhz(), 130);
  poke(0xF800'0178, 1);
  EXPECT_REFUSAL(open(), "clock is stopped");
  EXPECT_NO_THROW(open({.dma_address = 0x4040'0000}));
}

TEST_F(LinuxHostTest, ReadsTheClockOfAnUltraScale) {
  put_udmabuf();
  put(kManager / "name", "Xilinx ZynqMP FPGA Manager\n");
  poke(0xFF5E'0020, 1 << 16 | 90 << 8);
  poke(0xFF5E'0030, 36 << 8);
  poke(0xFF5E'00C0, 1 << 24 | 2 << 16 | 3 << 8);
  EXPECT_EQ(open().registers->clock_mhz(), 250);
  poke(0xFF5E'00C0, 1 << 24 | 2 << 16 | 3 << 8 | 2);
  EXPECT_EQ(open().registers->clock_mhz(), 200) << "from the RPLL";
  poke(0xFF5E'00C0, 2 << 16 | 3 << 8);
  EXPECT_REFUSAL(open(), "clock is stopped");
}

TEST_F(LinuxHostTest, CutsBuffersFromAUdmabuf) {
  put_udmabuf();
  const LinuxHost host = open();
  std::unique_ptr<DmaBuffer> first = host.memory->allocate(10000);
  const std::unique_ptr<DmaBuffer> second = host.memory->allocate(8192);
  EXPECT_EQ(first->physical_address(), 0x1F10'0000U);
  EXPECT_EQ(second->physical_address(), 0x1F10'3000U);
  second->bytes()[5] = 'x';
  EXPECT_EQ(text_at("dev/udmabuf0", 0x3005, 1), "x");

  second->flush(0x14, 0x20);
  second->invalidate(0x100, 0x10);
  EXPECT_EQ(read_text_file(root() / kUdmabuf / "sync_for_device"), "0x0000301000000035\n");
  EXPECT_EQ(read_text_file(root() / kUdmabuf / "sync_for_cpu"), "0x0000310000000019\n");

  EXPECT_REFUSAL(host.memory->allocate(1 << 20), "holds 1,048,576 bytes", "larger size");
  first.reset();
  EXPECT_EQ(host.memory->allocate(0x4000)->physical_address(), 0x1F10'5000U);
  EXPECT_EQ(host.memory->allocate(0x3000)->physical_address(), 0x1F10'0000U);
}

TEST_F(LinuxHostTest, PrefersXrt) {
  put_udmabuf();
  fs::create_directories(root() / "usr/lib");
  fs::create_symlink(FAKE_XRT, root() / "usr/lib/libxrt_coreutil.so.2");
  EXPECT_EQ(open({.memory = "udmabuf0"}).memory->allocate(8192)->physical_address(), 0x1F10'0000U);

  const LinuxHost host = open();
  const std::unique_ptr<DmaBuffer> buffer = host.memory->allocate(8192);
  EXPECT_EQ(buffer->physical_address(), 0x7840'0000U);
  std::ranges::fill(buffer->bytes(), 7);
  buffer->flush(100, 2);
  buffer->invalidate(99, 4);
  EXPECT_EQ(Bytes(&buffer->bytes()[98], &buffer->bytes()[104]), (Bytes{7, 0, 7, 7, 0, 7}));

  EXPECT_REFUSAL(buffer->flush(8192, 1), "cannot synchronise");
  EXPECT_REFUSAL(host.memory->allocate(2 << 20), "used up", "cma=");
}

TEST_F(LinuxHostTest, RefusesABrokenXrt) {
  put("usr/lib/libxrt_coreutil.so", "not a library");
  EXPECT_REFUSAL(open(), "cannot load XRT");
}

}  // namespace
}  // namespace systola
